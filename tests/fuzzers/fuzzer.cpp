#include "tests/fuzzers/fuzzer.h"

#include <sys/mman.h>

#include "tracer/base/error.h"
#include "tracer/base/files.h"

namespace branchfuzz::testing {

std::string as_file(ByteView content) {
    static Descriptor file;
    file = Descriptor(memfd_create("input", MFD_CLOEXEC));
    write_all(file.get(), content, "a file in memory");
    return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace branchfuzz::testing

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's own
/// Puts the seeds into the corpus, which is the last argument.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
    using namespace branchfuzz;
    const fs::path corpus = (*argv)[*argc - 1];
    if (!fs::is_directory(corpus)) return 0;
    int number = 0;
    for (const Bytes& seed : testing::fuzzing_seeds())
        write_by_rename(corpus / fmt::format("seed{}", ++number), seed, corpus / "staged");
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        branchfuzz::testing::read_fuzzed({data, size});
    } catch (const branchfuzz::Error&) {  // NOLINT(bugprone-empty-catch)
    }
    return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
