/// A function inside a program, against the same code as a harness.
#include "tests/bench/bench.h"

namespace branchfuzz::testing {

void bench_function() {
    struct Parser {
        std::string source;
        std::string library;
        std::string seeds;
    };
    const int seconds = campaign_seconds(20);
    fmt::print("Runs a second in campaigns of {} s, with --function against --harness:\n", seconds);
    const TempFolder folder;
    const std::string dialogue = folder.write("dialogue", "guest\nimport\nanything");
    for (const Parser& parser : {Parser{"tests/bench/stb_image_program.c", "-lm", "png"},
                                 Parser{"harnesses/expat.c", "-lexpat", "xml"},
                                 Parser{"harnesses/zlib.c", "-lz", "zlib"}}) {
        const auto compile = [&](Words words) {
            words.insert(words.begin(),
                         {"cc", "-O2", "-s", "-DHARNESS", source_path(parser.source)});
            words.push_back(parser.library);
            run_or_throw(words);
        };
        compile({"-shared", "-fPIC", "-o", folder / "harness.so"});
        compile({"-rdynamic", source_path("tests/bench/late_parser.c"), "-o", folder / "program"});
        const auto speed_with = [&](const Words& target) {
            return campaign_speed(source_path("corpus/" + parser.seeds), target, seconds);
        };
        compare(
            fs::path(parser.source).stem(), "runs/s", 3,
            [&] {
                return speed_with({"--function", "LLVMFuzzerTestOneInput", "--data", "arg1",
                                   "--size", "arg2", "--stdin", dialogue, "--",
                                   folder / "program"});
            },
            [&] { return speed_with({"--harness", folder / "harness.so"}); });
    }
}

}  // namespace branchfuzz::testing
