/// What the hooks call. It needs no C run-time library, so any toolchain can link it, and it does
/// nothing in a program that no agent has started.
#include <windows.h>

#include "tracer/abi/hook_ring.h"
#include "tracer/windows/hooks/return_slot.h"

namespace branchfuzz::hooks {
namespace {

using abi::HookRing;

std::atomic<HookRing*> found_ring;
std::atomic<bool> has_looked;

/// The first hook of a module runs before it has any arguments in AVX registers.
[[gnu::noinline]] void look_for_ring() {
    const DWORD last_error = GetLastError();
    std::array<wchar_t, 64> name;
    const DWORD length = GetEnvironmentVariableW(HookRing::kVariable, name.data(), name.size());
    HANDLE section = length != 0 && length < name.size()
                         ? OpenFileMappingW(FILE_MAP_WRITE, FALSE, name.data())
                         : nullptr;
    if (section != nullptr) {
        found_ring =
            static_cast<HookRing*>(MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, sizeof(HookRing)));
        CloseHandle(section);
    }
    has_looked = true;
    SetLastError(last_error);
}

HookRing* ring() {
    if (!has_looked) look_for_ring();
    return found_ring;
}

std::uint32_t thread_id() {
    constexpr DWORD kThreadIdInTeb = 0x48;
    return __readgsdword(kThreadIdInTeb);
}

/// 0 if the unwinding data has led off the stack.
std::uint64_t caller_of(const std::uint64_t* stack, std::uint64_t frame) {
    const std::uint64_t* const slot = return_slot(stack, frame);
    const std::uint64_t stack_end = __readgsqword(offsetof(NT_TIB, StackBase));
    return slot > stack && reinterpret_cast<std::uintptr_t>(slot) < stack_end ? *slot : 0;
}

}  // namespace

extern "C" void branchfuzz_on_enter(const std::uint64_t* stack, std::uint64_t frame) {
    if (HookRing* const shared = ring())
        shared->post(HookRing::Kind::enter, *stack, caller_of(stack, frame), thread_id());
}

extern "C" void branchfuzz_on_leave(const std::uint64_t* stack, std::uint64_t /*frame*/) {
    if (HookRing* const shared = ring())
        shared->post(HookRing::Kind::leave, *stack, 0, thread_id());
}

}  // namespace branchfuzz::hooks
