#pragma once

#include <cstddef>
#include <string_view>

namespace branchfuzz::runtime {

class Kernel;

/// What Linux would put at the top of the stack if the runtime were executed, each with its NUL:
/// the arguments, the environment of abi/runtime_start.h, and the runtime's path.
struct StartStrings {
    std::string_view all;
    std::size_t argument_count;
    std::size_t environment_count;
};

/// Starts another program in the runtime that is already there (process/exec_in_place.h).
class InPlaceLoader {
public:
    /// Whether that is quicker in this process than to execute the runtime again.
    [[nodiscard]] virtual bool is_ready() const = 0;
    /// The old program's memory is gone, and its stack is empty. Of `old`, only the signals count.
    [[noreturn]] virtual void start(Kernel& old, const StartStrings& strings) = 0;

protected:
    ~InPlaceLoader() = default;
};

}  // namespace branchfuzz::runtime
