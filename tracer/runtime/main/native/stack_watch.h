#pragma once

#include "tracer/runtime/main/native/code_teller.h"

namespace branchfuzz::runtime {

/// Notices that a thread has jumped out of its crash handler, while it runs natively.
///
/// Its stack pointer is seen only when it comes to the runtime, and may by then be below the
/// handler's frame again. But to get there it has made a call from one of the interrupted
/// functions, and so has put a new return address on their part of the stack, which a handler does
/// only in a backtrace. It sees 32 KiB of that part. In doubt the crash stands, since it is then
/// tried on the untouched program.
class StackWatch {
public:
    /// Before the thread runs. This uses its branch log, which the native CPU does not.
    explicit StackWatch(Thread& thread);
    /// Afterwards: forgets the handler if it has been left.
    void look(const CodeTeller& code) const;

private:
    Thread& thread_;
    Address start_ = 0;
    /// That part of the stack as it was.
    std::span<Address> before_;
};

}  // namespace branchfuzz::runtime
