#include "tracer/windows/agent/platform.h"

int wmain(int count, wchar_t** arguments) {
    branchfuzz::agent::Platform hardware;
    return branchfuzz::agent::run_agent({arguments, static_cast<std::size_t>(count)}, hardware);
}
