/// branchfuzz-harness: calls a library with libFuzzer's interface (abi/harness.h). On its own it
/// makes one call, with its standard input, which suits a debugger.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <span>

#include "tracer/abi/harness.h"
#include "tracer/abi/syscall.h"

namespace branchfuzz {
namespace {

using TestOneInput = int(const std::uint8_t*, std::size_t);
using Initialize = int(int*, char***);

/// Memory that ends at a guard page.
class Buffer {
public:
    explicit Buffer(std::size_t capacity) : capacity_(abi::page_ceil(capacity)) {
        void* start = mmap(nullptr, capacity_ + abi::kPageSize, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start == MAP_FAILED) {
            std::perror("no memory for the input");
            std::exit(abi::kLoaderFailed);
        }
        end_ = static_cast<std::uint8_t*>(start) + capacity_;
        mprotect(end_, abi::kPageSize, PROT_NONE);
    }

    std::span<const std::uint8_t> next_input(bool has_run, bool is_persistent) {
        const long size = abi::sys(abi::kNextInputCall, end_, capacity_, has_run);
        if (size >= 0) return {end_ - size, end_};
        if (has_run && !is_persistent) _exit(0);
        if (has_run) asm volatile("int3" : : "a"(abi::kNextInputCall));

        std::uint8_t* const start = end_ - capacity_;
        std::size_t used = 0;
        for (long part = 0; (part = read(STDIN_FILENO, start + used, capacity_ - used)) > 0;)
            used += part;
        return place({start, used});
    }

    std::span<const std::uint8_t> place(std::span<const std::uint8_t> bytes) {
        std::memmove(end_ - bytes.size(), bytes.data(), bytes.size());
        return {end_ - bytes.size(), end_};
    }

private:
    std::size_t capacity_;
    std::uint8_t* end_;
};

void test_each(TestOneInput* test, std::span<const std::uint8_t> sequence) {
    Buffer buffer(sequence.size());
    abi::for_each_in_sequence(sequence, [&](std::span<const std::uint8_t> input) {
        test(buffer.place(input).data(), input.size());
    });
}

/// Does once what the C library would else do in every run from the snapshot: it grows the heap,
/// which costs a page fault for each page that is used, and reads the time zone.
void warm_up_c_library() {
    // Each is too small to get a mapping. The last stays, so that malloc cannot give the rest back.
    static std::array<void* volatile, 7> blocks;
    for (void* volatile& block : blocks) block = std::malloc(64 << 10);
    for (void* const block : std::span(blocks).first(blocks.size() - 1)) std::free(block);
    tzset();
}

}  // namespace
}  // namespace branchfuzz

/// A library's custom mutator refers to it, and is not called in this process.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* /*data*/, std::size_t size,
                                        std::size_t /*most*/) {
    return size;
}

int main(int argc, char** argv) {
    using namespace branchfuzz;
    if (argc < 2) {
        std::fputs("usage: branchfuzz-harness ./LIBRARY < INPUT\n", stderr);
        return 2;
    }
    void* const library = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL);
    auto* const test = reinterpret_cast<TestOneInput*>(
        library != nullptr ? dlsym(library, "LLVMFuzzerTestOneInput") : nullptr);
    if (test == nullptr) {
        std::fprintf(stderr, "%s\n", dlerror());
        return abi::kLoaderFailed;
    }
    constexpr std::size_t kDefaultCapacity = 1 << 30;
    const std::size_t capacity = argc > 2 ? std::strtoull(argv[2], nullptr, 10) : kDefaultCapacity;
    if (capacity == 0) _exit(0);
    Buffer buffer(capacity);
    const bool is_persistent = argc > 3;

    if (auto* initialize = reinterpret_cast<Initialize*>(dlsym(library, "LLVMFuzzerInitialize"))) {
        static std::array<char*, 2> arguments{argv[1], nullptr};
        static char** pointer = arguments.data();
        static int count = 1;
        initialize(&count, &pointer);
    }
    warm_up_c_library();
    for (bool has_run = false;; has_run = true) {
        const std::span<const std::uint8_t> input = buffer.next_input(has_run, is_persistent);
        if (abi::is_sequence(input)) {
            test_each(test, input);
        } else {
            test(input.data(), input.size());
        }
    }
}
