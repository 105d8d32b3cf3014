#include "tracer/runtime/main/native/stack_watch.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::size_t kWatchedWords = kLogSize / 2 / sizeof(Address);

/// As much of `words` as is mapped.
std::span<Address> read_stack(Address start, std::span<Address> words) {
    const std::size_t missing =
        guarded_copy(words.data(), reinterpret_cast<const void*>(start), words.size_bytes());
    return words.first((words.size_bytes() - missing) / sizeof(Address));
}

/// Whether the bytes before `address` can be a near call.
bool follows_call(Address address) {
    constexpr std::uint8_t kDirect = 0xe8;
    constexpr std::uint8_t kIndirectGroup = 0xff;
    constexpr unsigned kCallInGroup = 2;
    std::array<std::uint8_t, 7> code{};
    if (!read_guest(address - code.size(), code)) return false;
    return code.end()[-5] == kDirect ||
           std::ranges::any_of(std::array{2, 3, 4, 6, 7}, [&](int size) {
               return code.end()[-size] == kIndirectGroup &&
                      (code.end()[1 - size] >> 3 & 7) == kCallInGroup;
           });
}

}  // namespace

StackWatch::StackWatch(Thread& thread) : thread_(thread) {
    if (!thread.handled_crash.is_active()) return;
    start_ = thread.handled_crash.crash().registers[abi::kStackPointer] - sizeof(Address);
    before_ = read_stack(start_, {reinterpret_cast<Address*>(thread.log()), kWatchedWords});
}

void StackWatch::look(const CodeTeller& code) const {
    serve::HandledCrash& handled = thread_.handled_crash;
    handled.observe(0, thread_[Reg::rsp]);
    if (!handled.is_active() || before_.empty()) return;
    const std::span<Address> now =
        read_stack(start_, {before_.data() + kWatchedWords, before_.size()});
    bool has_called = false;
    for (std::size_t i = 0; i < now.size(); ++i) {
        // An alternate stack may lie in a frame of the interrupted functions.
        if (now[i] == before_[i] || handled.is_on_its_stack(start_ + (i * sizeof(Address))))
            continue;
        // So may a buffer into which the handler has put a backtrace.
        if (now[i] == handled.crash().pc || now[i] == handled.return_address()) return;
        has_called = has_called || (code.knows(now[i]) && follows_call(now[i]));
    }
    if (has_called) handled.forget();
}

}  // namespace branchfuzz::runtime
