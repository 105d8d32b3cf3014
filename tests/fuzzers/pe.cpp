#include "tests/fuzzers/fuzzer.h"
#include "tests/windows/made_agent.h"
#include "tracer/image/pe_file.h"
#include "tracer/image/symbols.h"

namespace branchfuzz::testing {

std::vector<Bytes> fuzzing_seeds() {
    return {MadePe::bytes()};
}

void read_fuzzed(ByteView input) {
    const Module module{"fuzzed.dll", PeFile(input).image(), as_file(input)};
    const Symbols symbols(module);
    for (const std::uint32_t start : module.image.function_starts())
        std::ignore = symbols.function_at(start);
    if (const std::unique_ptr<ModuleFile> file = ModuleFile::open(module, {})) {
        std::ignore = file->layout();
        std::ignore = file->slots();
    }
}

}  // namespace branchfuzz::testing
