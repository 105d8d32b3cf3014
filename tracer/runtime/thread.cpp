#include "tracer/runtime/thread.h"

#include <immintrin.h>
#include <sys/mman.h>

#include <memory>

namespace branchfuzz::runtime {
namespace {

constexpr std::size_t kSignalStackSize = 96 << 10;
constexpr std::size_t kStackSize = 128 << 10;
constexpr std::size_t kBelow = kSignalStackSize + kStackSize;
constexpr std::size_t kAbove = kLogOffset + kLogSize + abi::kPageSize;

}  // namespace

Thread* Thread::create() {
    const long start = sys(SYS_mmap, 0, kBelow + kAbove, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (abi::failed(start)) return nullptr;
    sys(SYS_mprotect, start + kBelow + kAbove - abi::kPageSize, abi::kPageSize, PROT_NONE);
    Thread* thread = std::construct_at(reinterpret_cast<Thread*>(start + kBelow));
    thread->reset();
    return thread;
}

Thread& Thread::current() {
    return *reinterpret_cast<Thread*>(_readgsbase_u64());
}

void Thread::attach() {
    _writegsbase_u64(abi::to_word(this));
    tid = static_cast<pid_t>(sys(SYS_gettid));
    const stack_t stack{reinterpret_cast<void*>(extent().start), 0, kSignalStackSize};
    sys(SYS_sigaltstack, &stack, nullptr);
}

void Thread::reset() {
    enter_runtime = runtime::enter_runtime;
    host_fs = _readfsbase_u64();
    xsave_mask = _xgetbv(0) & VectorState::kComponents;
    in_runtime = 1;
    signal_waits = 0;
    log_used = 0;
    last_transfer = 0;
    tid_address = 0;
    borrows_memory = false;
    released = false;
    std::construct_at(&signals);
    signals.actions = &own_actions;
    log_cursor = {};
    handled_crash = {};
    vectors.reset();
}

Range Thread::extent() const {
    return {abi::to_word(this) - kBelow, abi::to_word(this) + kAbove};
}

}  // namespace branchfuzz::runtime
