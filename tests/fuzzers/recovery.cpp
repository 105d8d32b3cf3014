#include "tests/fuzzers/fuzzer.h"
#include "tracer/base/files.h"
#include "tracer/image/debug_info.h"
#include "tracer/image/recovery/code_map.h"

namespace branchfuzz::testing {

std::vector<Bytes> fuzzing_seeds() {
    return {read_file(BRANCHFUZZ_SOURCE_DIR "/corpus/elf/library.elf"), read_file("/usr/bin/true")};
}

void read_fuzzed(ByteView input) {
    const Module module{"fuzzed", CodeImage::parse(input), as_file(input)};
    const Symbols symbols(module);
    for (const CodeFunction& function : recover_code(module.image, symbols).functions) {
        std::ignore = symbols.describe(function.code.start);
        std::ignore = disassemble(module.image, function.code.start);
        std::ignore = constant_as_characters(module.image, function.code.start);
    }
    std::ignore = symbols.debug_info().functions();
}

}  // namespace branchfuzz::testing
