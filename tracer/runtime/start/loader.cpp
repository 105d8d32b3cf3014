#include "tracer/runtime/start/loader.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <cstring>

#include "tracer/abi/runtime_start.h"
#include "tracer/runtime/guest/path_calls.h"
#include "tracer/runtime/start/executable.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

std::span<char*> up_to_null(char** list) {
    std::size_t size = 0;
    while (list[size] != nullptr) ++size;
    return {list, size};
}

/// Rewrites the environment's strings in place to the guest's own, so that /proc/self/environ
/// agrees.
std::span<char*> reveal_environment(std::span<char*> hidden) {
    char* to = hidden.front();
    char* const end = hidden.back() + std::strlen(hidden.back());
    const std::span<char*> entries = hidden.subspan(abi::kRuntimeParameters);
    for (char*& entry : entries) {
        const std::size_t size = std::strlen(entry + 1) + 1;
        std::memmove(to, entry + 1, size);
        entry = std::exchange(to, to + size);
    }
    std::memset(to, 0, end - to);
    return entries;
}

class StackWriter {
public:
    explicit StackWriter(Address top) : sp_(top) {}

    Address push_bytes(const void* bytes, std::size_t size) {
        sp_ -= size;
        std::memcpy(reinterpret_cast<void*>(sp_), bytes, size);
        return sp_;
    }
    template <typename T>
    void push_all(std::span<T> values) {
        push_bytes(std::as_bytes(values).data(), values.size_bytes());
    }
    void push(std::uint64_t word) { push_bytes(&word, sizeof word); }
    const char* push_text(const char* text) {
        return reinterpret_cast<const char*>(push_bytes(text, std::strlen(text) + 1));
    }
    /// Leaves the stack pointer 16-byte aligned once `words` more have been pushed.
    void align_for(std::size_t words) {
        sp_ = (sp_ & ~Address{15}) - (words % 2 * sizeof(Address));
    }

    [[nodiscard]] Address sp() const { return sp_; }

private:
    Address sp_;
};

struct Images {
    LoadedImage program;
    LoadedImage loader;
};

/// The runtime's own auxiliary vector, changed to describe the guest.
std::span<Elf64_auxv_t> adapt_auxiliary_vector(Runtime& runtime, Elf64_auxv_t* vector,
                                               const Images& images, const char* path) {
    std::size_t size = 0;
    for (; vector[size].a_type != AT_NULL; ++size) {
        std::uint64_t& value = vector[size].a_un.a_val;
        switch (vector[size].a_type) {
            case AT_PHDR: value = images.program.program_headers; break;
            case AT_PHNUM: value = images.program.program_header_count; break;
            case AT_ENTRY: value = images.program.entry; break;
            case AT_BASE: value = images.loader.bias; break;
            case AT_EXECFN: value = abi::to_word(path); break;
            case AT_RANDOM:
                if (runtime.repeatable) runtime.entropy.fill(value, 16);
                break;
            default: break;
        }
    }
    return {vector, size + 1};
}

Address build_stack(Runtime& runtime, const StartStack& start, const Executable& executable,
                    const Images& images, const char* path) {
    StackWriter stack(start.free_below);
    std::span<char*> arguments = up_to_null(start.arguments);
    std::array<const char*, 16> script_storage{};
    const std::span script(script_storage.data(), executable.script_arguments().size());
    for (std::size_t i = 0; i < script.size(); ++i) {
        script[i] = stack.push_text(executable.script_arguments()[i]);
    }
    if (!script.empty() && !arguments.empty()) arguments = arguments.subspan(1);

    const std::span<char*> hidden = up_to_null(start.environment);
    const std::span auxiliary =
        adapt_auxiliary_vector(runtime, reinterpret_cast<Elf64_auxv_t*>(&hidden.back() + 2), images,
                               stack.push_text(path));
    const std::span<char*> environment = reveal_environment(hidden);

    const std::size_t count = script.size() + arguments.size();
    stack.align_for(1 + count + 1 + environment.size() + 1);
    stack.push_all(auxiliary);
    stack.push(0);
    stack.push_all(environment);
    stack.push(0);
    stack.push_all(arguments);
    stack.push_all(script);
    stack.push(count);
    return stack.sp();
}

/// A fixed-address program may count on a heap just above it. Any other gets one where the kernel
/// puts those of position-independent programs, well above the runtime's.
Address heap_start(const ElfFile& program, const LoadedImage& image) {
    constexpr Address kGap = Address{64} << 30;
    return program.is_position_independent() ? abi::page_ceil(sys(SYS_brk, 0)) + kGap
                                             : image.extent.end;
}

void adopt_identity(Runtime& runtime, const ElfFile& program, const char* path) {
    abi::Path link{};
    link.append("/proc/self/fd/");
    link.append(serve::Digits(program.file().fd()).view());
    if (!read_link(link.c_str(), runtime.program)) runtime.program.assign(path);
    const char* const slash = std::strrchr(path, '/');
    sys(SYS_prctl, PR_SET_NAME, slash != nullptr ? slash + 1 : path);
}

}  // namespace

Address load_program(Runtime& runtime, Thread& thread, const StartStack& start) {
    abi::Path path{};
    path.assign(start.environment[abi::kRuntimeParameters - 1] + 1);
    const Executable executable(runtime.channel, path.c_str());
    Images images;
    long result = executable.error();
    if (result == 0) result = executable.program().load(images.program, &runtime.cache);
    if (result == 0 && executable.loader() != nullptr)
        result = executable.loader()->load(images.loader);
    if (result != 0) {
        serve::refuse(runtime.channel,
                      {"cannot load ", path.view(), ": ", serve::error_text(result),
                       ".\nCheck that it runs on its own, and within -m."});
    }

    adopt_identity(runtime, executable.program(), path.c_str());
    runtime.heap.start = runtime.heap.end = heap_start(executable.program(), images.program);
    thread[Reg::rsp] = build_stack(runtime, start, executable, images, path.c_str());
    thread.pc = executable.loader() != nullptr ? images.loader.entry : images.program.entry;
    if (images.program.executable_stack) {
        // Up to the kernel's own frame, so that the stack keeps its name in /proc/self/maps.
        sys(SYS_mprotect, abi::page_floor(abi::to_word(start.arguments)), abi::kPageSize,
            PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
    }
    return images.program.entry;
}

}  // namespace branchfuzz::runtime
