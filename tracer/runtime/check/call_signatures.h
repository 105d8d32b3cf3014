/// What the checker knows of common system calls, beyond their rows.
#pragma once

#include <array>
#include <cstdint>

namespace branchfuzz::runtime::check {

struct CallSignature {
    /// A structure of exactly `size` bytes, unless its pointer is null.
    struct Structure {
        enum class Use : std::uint8_t {
            none,
            written,
            /// Some of its bytes are read, or all are and matter.
            read,
            obeyed,
        };

        std::uint8_t argument = 0;
        std::uint16_t size = 0;
        Use use = Use::none;
    };

    /// Null if there is none. The call then writes only what its row or this says.
    static const CallSignature* of(long number);

    long number;
    /// How many arguments it always looks at.
    std::uint8_t arguments;
    std::array<Structure, 2> structures{};
};

}  // namespace branchfuzz::runtime::check
