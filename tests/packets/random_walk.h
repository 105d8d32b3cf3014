#pragma once

#include <cstdint>
#include <vector>

#include "tracer/decode/bts_decoder.h"
#include "tracer/encode/packet_forms.h"

namespace branchfuzz::testing {

/// A made-up program, a random run of it, and that run as PT from the product's writer and as BTS.
struct RandomWalk {
    static constexpr std::uint64_t kLoadAddress = 0x7f12'3456'ff00;

    RandomWalk(std::uint64_t seed, std::size_t steps,
               encode::PacketForms forms = encode::kPlainForms);

    [[nodiscard]] ByteView bts() const {
        return {reinterpret_cast<const std::uint8_t*>(records.data()),
                records.size() * sizeof(BtsRecord)};
    }

    /// A library that has the code at offset 0, from this offset of its file.
    static constexpr std::uint64_t kFileOffset = 0x1000;
    [[nodiscard]] Bytes elf() const;

    Bytes code;
    ModuleSet modules;
    CodeLayout layout;
    /// What happened, in order.
    std::vector<Branch> branches;
    Bytes trace;
    std::vector<BtsRecord> records;
};

}  // namespace branchfuzz::testing
