#include "tests/fuzzers/fuzzer.h"
#include "tracer/base/files.h"
#include "tracer/image/code_walk.h"

namespace branchfuzz::testing {

std::vector<Bytes> fuzzing_seeds() {
    std::vector<Bytes> seeds;
    for (const fs::path& file : fs::directory_iterator(BRANCHFUZZ_SOURCE_DIR "/corpus/elf"))
        seeds.push_back(read_file(file));
    return seeds;
}

void read_fuzzed(ByteView input) {
    const CodeImage image = CodeImage::parse(input);
    std::vector<std::uint32_t> returns;
    for (const CodeImage::Segment& segment : image.segments()) {
        const std::uint32_t middle = segment.offset + (segment.code.size() / 2);
        walk_to_decision(image, image.function_start(middle).value_or(middle), CpuMode::bits64,
                         returns);
    }
}

}  // namespace branchfuzz::testing
