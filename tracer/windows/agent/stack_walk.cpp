#include "tracer/windows/agent/stack_walk.h"

#include <dbghelp.h>

namespace branchfuzz::agent {

#define DBGHELP(name) UNIMPORTED(L"dbghelp.dll", name)

std::vector<std::uint64_t> walk_stack(const Thread& thread) {
    constexpr std::size_t kDeepest = 64;
    HANDLE process = thread.process->handle;
    DBGHELP(SymSetOptions)(SYMOPT_DEFERRED_LOADS | SYMOPT_IGNORE_NT_SYMPATH | SYMOPT_NO_PROMPTS);
    if (DBGHELP(SymInitialize)(process, "", TRUE) == FALSE) return {};

    CONTEXT context = thread.context(CONTEXT_FULL);
    STACKFRAME64 frame{.AddrPC = {context.Rip, 0, AddrModeFlat},
                       .AddrFrame = {context.Rbp, 0, AddrModeFlat},
                       .AddrStack = {context.Rsp, 0, AddrModeFlat}};
    std::vector<std::uint64_t> frames;
    while (frames.size() < kDeepest &&
           DBGHELP(StackWalk64)(IMAGE_FILE_MACHINE_AMD64, process, thread.handle, &frame, &context,
                                nullptr, DBGHELP(SymFunctionTableAccess64),
                                DBGHELP(SymGetModuleBase64), nullptr) != FALSE) {
        frames.push_back(frame.AddrPC.Offset);
    }
    DBGHELP(SymCleanup)(process);
    return frames;
}

}  // namespace branchfuzz::agent
