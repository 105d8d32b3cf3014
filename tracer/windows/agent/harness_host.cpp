#include "tracer/windows/agent/harness_host.h"

#include <cstdio>
#include <cstring>

#include "tracer/abi/hook_ring.h"

namespace branchfuzz::agent {
namespace {

using TestOneInput = int (*)(const std::uint8_t* data, std::size_t size);
using Initialize = int (*)(int* count, char*** arguments);

constexpr std::size_t kPageSize = 4096;

template <typename T>
T* map_section(const wchar_t* name) {
    const Handle section(name != nullptr ? OpenFileMappingW(FILE_MAP_WRITE, FALSE, name) : nullptr);
    return section ? static_cast<T*>(MapViewOfFile(section.get(), FILE_MAP_WRITE, 0, 0, 0))
                   : nullptr;
}

TestOneInput load_harness(std::span<wchar_t*> arguments) {
    const std::string path = narrow(arguments[0]);
    HMODULE library = LoadLibraryExW(arguments[0], nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
    if (library == nullptr) {
        const DWORD error = GetLastError();
        throw Failure("cannot load " + path + ": " + error_text(error) +
                      ".\nPut the DLLs that it needs beside it.");
    }
    const auto test = find_export<TestOneInput>(library, "LLVMFuzzerTestOneInput");
    if (test == nullptr) {
        throw Failure(path +
                      " does not export LLVMFuzzerTestOneInput.\nDeclare it extern \"C\" and "
                      "__declspec(dllexport).");
    }
    if (const auto initialize = find_export<Initialize>(library, "LLVMFuzzerInitialize")) {
        // The harness may keep them.
        static std::vector<char*> words;
        for (const wchar_t* word : arguments) words.push_back(_strdup(narrow(word).c_str()));
        static int count = static_cast<int>(words.size());
        words.push_back(nullptr);
        static char** first = words.data();
        initialize(&count, &first);
    }
    return test;
}

/// The end of room for `size` bytes, with a page that cannot be touched after it.
std::uint8_t* end_of_guarded_room(std::size_t size) {
    const std::size_t room = (size / kPageSize + 1) * kPageSize;
    void* const start = VirtualAlloc(nullptr, room + kPageSize, MEM_RESERVE, PAGE_NOACCESS);
    if (start == nullptr || VirtualAlloc(start, room, MEM_COMMIT, PAGE_READWRITE) == nullptr)
        fail_to("get memory for the harness's input");
    return static_cast<std::uint8_t*>(start) + room;
}

[[noreturn]] void serve(HostInputs& inputs, std::uint8_t* end, TestOneInput test) {
    auto* const ring = map_section<abi::HookRing>(_wgetenv(abi::HookRing::kVariable));
    for (;;) {
        std::fflush(nullptr);
        abi::call_agent(abi::AgentCall::give_inputs);
        const char* next = inputs.bytes();
        for (std::uint32_t i = 0; i < inputs.count; ++i) {
            if (i != 0 && ring != nullptr) ring->post(abi::HookRing::Kind::next_input, 0, 0, 0);
            const std::size_t size = inputs.sizes[i];
            std::memcpy(end - size, next, size);
            next += size;
            test(end - size, size);
        }
    }
}

}  // namespace

int run_host(std::span<wchar_t*> arguments) {
    auto* const inputs = arguments.size() >= 2 ? map_section<HostInputs>(arguments[0]) : nullptr;
    if (inputs == nullptr) return 2;
    std::uint8_t* end = nullptr;
    TestOneInput test = nullptr;
    try {
        end = end_of_guarded_room(inputs->capacity);
        test = load_harness(arguments.subspan(1));
    } catch (const Failure& failure) {
        std::string_view(failure.what()).copy(inputs->failure.data(), inputs->failure.size() - 1);
        return 2;
    }
    serve(*inputs, end, test);
}

}  // namespace branchfuzz::agent
