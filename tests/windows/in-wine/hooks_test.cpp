/// Calls the hooks with every register and flag set, and a callback that destroys all it may.
#include <windows.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>

#include "tests/windows/in-wine/check.h"
#include "tracer/windows/hooks/return_slot.h"

struct State {
    std::array<std::uint64_t, 15> integers;
    std::uint64_t flags;
    std::array<std::uint64_t, 32> vectors;
};

extern "C" {
void _penter();  // NOLINT(*-identifier-naming)
void _pexit();   // NOLINT(*-identifier-naming)
void call_hook(void (*hook)(), std::size_t misalignment);
void hook_before_prologue();
void hook_in_prologue();
void hook_after_large_prologue();
void hook_after_realigning();

State state_before;
State state_after;
std::uint64_t flags_of_callback;
void (*word_above_hook)();
}

namespace {

/// CF, PF, AF, ZF, SF, DF and OF.
constexpr std::uint64_t kFlags = 0xcd5;
constexpr std::uint64_t kDirection = 0x400;

int calls = 0;
bool unwinds = false;
std::uint64_t found_caller = 0;

void test_registers(void (*hook)(), std::size_t misalignment) {
    std::mt19937_64 random(misalignment);
    // Every combination of the flags, against a callback that leaves their opposite.
    for (std::uint64_t flags = 0; flags <= kFlags; ++flags) {
        if ((flags & ~kFlags) != 0) continue;
        std::ranges::generate(state_before.integers, std::ref(random));
        std::ranges::generate(state_before.vectors, std::ref(random));
        state_before.flags = flags;
        flags_of_callback = ~flags & kFlags & ~kDirection;
        const int calls_before = calls;
        call_hook(hook, misalignment);
        CHECK(calls == calls_before + 1);
        CHECK(state_after.integers == state_before.integers);
        CHECK(state_after.vectors == state_before.vectors);
        CHECK((state_after.flags & kFlags) == flags);
        CHECK(word_above_hook == hook);
    }
}

[[gnu::noinline]] void test_caller_is_found(void (*function)()) {
    unwinds = true;
    found_caller = 0;
    function();
    CHECK(found_caller - reinterpret_cast<std::uintptr_t>(test_caller_is_found) < 100);
}

}  // namespace

extern "C" void observe(const std::uint64_t* stack, std::uint64_t frame, std::uint64_t rsp,
                        std::uint64_t flags) {
    ++calls;
    CHECK(rsp % 16 == 8);
    CHECK((flags & kDirection) == 0);
    if (!unwinds) return;
    // Windows' own unwinder gets through the hook, and agrees on the function's caller.
    std::array<void*, 5> frames{};
    RtlCaptureStackBackTrace(0, frames.size(), frames.data(), nullptr);
    found_caller = *branchfuzz::hooks::return_slot(stack, frame);
    const auto site = std::ranges::find(frames, reinterpret_cast<void*>(*stack));
    CHECK(site < frames.end() - 1 && site[1] == reinterpret_cast<void*>(found_caller));
}

int main() {
    for (const auto hook : {_penter, _pexit}) {
        for (const std::size_t misalignment : {0, 8}) test_registers(hook, misalignment);
    }
    for (const auto function : {hook_before_prologue, hook_in_prologue, hook_after_large_prologue,
                                hook_after_realigning}) {
        test_caller_is_found(function);
    }
    return branchfuzz::testing::failures;
}
