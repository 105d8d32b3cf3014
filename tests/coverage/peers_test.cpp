/// Coverage against what QEMU, gcov, genhtml, nm and Lighthouse make of the same programs.
#include <fmt/core.h>

#include <cstring>
#include <set>

#include "engine/coverage/instruction_counts.h"
#include "tests/coverage/fixture.h"
#include "tests/support/tracing.h"
#include "tracer/image/recovery/code_map.h"

namespace branchfuzz::testing {
namespace {

using Counts = std::map<std::string, std::uint64_t>;

std::uint64_t hex_at(const std::string& text, std::size_t at) {
    return std::stoull(text.substr(at), nullptr, 16);
}

Words fields_of(std::string line, char separator) {
    std::ranges::replace(line, separator, '\n');
    return lines_of(line);
}

/// For a program with a fixed address.
Counts instructions_under_qemu(const std::string& program, const std::string& input) {
    const TempFolder folder;
    run({"sh", "-c", R"(exec "$@" <"$0")", folder.write("input", input), "qemu-x86_64", "-E",
         "LD_BIND_NOW=1", "-singlestep", "-d", "exec,nochain", "-dfilter", "0x400000+0x100000",
         "-D", folder / "log", program});
    Counts counts;
    for (const std::string& line : lines_of(read_text(folder / "log"))) {
        if (line.starts_with("Trace"))
            ++counts[fmt::format("{:#x}", hex_at(line, line.find('/') + 1) - 0x400000)];
    }
    return counts;
}

TEST_F(Coverage, EveryInstructionIsCountedAsQemuCountsIt) {
    for (const char* input : {"abbcdegix", "LOCKazj", "cf"}) {
        const Counts expected = instructions_under_qemu(sample_, input);
        ASSERT_GT(expected.size(), 50);
        for (const LocalSource source : {LocalSource::soft, LocalSource::soft_pt}) {
            ModuleSet modules;
            CorpusRunner runner{.largest_input = 100, .timeout = std::chrono::seconds(60)};
            runner.tracers.push_back(make_local_tracer(source, spec_for({sample_}), modules));
            const InputFile file{folder_.write("input", input), std::strlen(input)};
            InstructionCounter counter(modules);
            // The second run finds the code translated.
            std::ignore =
                runner.run({file, file}, Arrivals::with, [&](const branchfuzz::Run& each) {
                    Counts counts;
                    for (const CountedInstruction& instruction : counter.count(each))
                        counts[fmt::format("{:#x}", instruction.at.offset)] = instruction.count;
                    EXPECT_EQ(differences(expected, counts), "") << input;
                });
        }
    }
}

/// The calls of each function of sample.cpp in an lcov tracefile.
Counts calls_in(const std::string& tracefile) {
    Counts calls;
    bool is_sample = false;
    for (const std::string& line : lines_of(tracefile)) {
        if (line.starts_with("SF:")) is_sample = line.ends_with("/sample.cpp");
        if (is_sample && line.starts_with("FNDA:"))
            calls[line.substr(line.find(',') + 1)] = std::stoull(line.substr(5));
    }
    return calls;
}

class Lcov : public Coverage {
protected:
    Lcov() {
        seeds({"aac", "dg", "ixj"});
        const fs::path notes =
            build_path("tests/coverage/CMakeFiles/sample_gcov.dir/programs/sample.cpp.gcno");
        for (const InputFile& file : list_inputs(folder_ / "in")) {
            run({"sh", "-c", R"(GCOV_PREFIX=. GCOV_PREFIX_STRIP=99 "$1" <"$0")", file.path,
                 test_program("sample_gcov")},
                folder_.path());
        }
        fs::copy(notes, folder_.path());
        for (const std::string& line : lines_of(
                 run({"gcov", "--branch-probabilities", "--stdout", folder_ / "sample.cpp.gcda"},
                     build_path(""))
                     .out)) {
            const Words words = fields_of(line, ' ');
            if (line.starts_with("function ")) gcov_calls_[words.at(1)] = std::stoull(words.at(3));
        }
    }

    Counts gcov_calls_;
};

TEST_F(Lcov, CountsCallsAsGcovDoes) {
    ASSERT_GT(gcov_calls_.size(), 15);
    EXPECT_EQ(calls_in(report({"--format", "lcov"}, test_program("sample_plain"))), gcov_calls_);
}

TEST_F(Lcov, AgreesWithGcovOnWhatRanInAnOptimisedBuild) {
    Counts calls = calls_in(report({"--format", "lcov"}));
    // DWARF has only the plain name of a static function that is always inlined.
    calls["_ZN6sampleL12inlined_stepEv"] = calls.extract("inlined_step").mapped();
    ASSERT_EQ(calls.size(), gcov_calls_.size());
    for (const auto& [name, count] : gcov_calls_) EXPECT_EQ(calls[name] != 0, count != 0) << name;
}

TEST_F(Lcov, IsRenderedByGenhtml) {
    report({"--format", "lcov", "-o", "sample.info"});
    const Finished rendered =
        run({"genhtml", "--branch-coverage", "-o", "html", "sample.info"}, folder_.path());
    EXPECT_EQ(rendered.status, 0);
    EXPECT_EQ(rendered.err, "");
    EXPECT_THAT(rendered.out, ::testing::ContainsRegex(
                                  "lines[.: ]+[1-9].*functions[.: ]+[1-9].*branches[.: ]+[1-9]"));
}

TEST_F(Coverage, DrcovAndModoffHoldTheInstructionsThatQemuRan) {
    seeds({"acd", "f"});
    report({"--format", "drcov", "--per-input", "-o", "drcov"});
    report({"--format", "modoff", "--per-input", "--rename", "sample=a b", "-o", "modoff"});
    const CodeImage image = CodeImage::parse(read_file(sample_));
    for (const std::string input : {"acd", "f"}) {
        std::set<std::string> expected;
        for (const auto& [offset, count] : instructions_under_qemu(sample_, input))
            expected.insert("a b+" + offset);
        EXPECT_THAT(lines_of(read_text(folder_ / ("modoff/" + input + ".modoff"))),
                    ::testing::UnorderedElementsAreArray(expected));

        const std::string drcov = read_text(folder_ / ("drcov/" + input + ".drcov"));
        std::set<std::string> painted;
        for (std::size_t at = drcov.find(" bbs\n") + 5; at < drcov.size(); at += 8) {
            std::array<std::uint32_t, 2> block{};
            std::memcpy(block.data(), &drcov[at], sizeof block);
            for (std::uint32_t offset = block[0]; offset < block[0] + block[1];
                 offset += outline_at(image, offset).length)
                painted.insert(fmt::format("a b+{:#x}", offset));
        }
        EXPECT_EQ(painted, expected);
    }
}

TEST_F(Coverage, LighthouseReadsDrcov) {
    const char* parser = std::getenv("LIGHTHOUSE_DRCOV");
    if (parser == nullptr)
        GTEST_SKIP() << "set LIGHTHOUSE_DRCOV to the path of Lighthouse's drcov.py";
    seeds({"acd"});
    fs::copy(sample_, folder_ / "my, sample");
    report({"--format", "drcov", "-o", "all.drcov"}, "./my, sample");
    const std::string count_blocks =
        "import runpy, sys; data = runpy.run_path(sys.argv[1])['DrcovData']('all.drcov'); "
        "print(len(data.get_offset_blocks('my_ sample')), 'bbs')";
    const Finished read =
        run({"python3", "-c", count_blocks, fs::absolute(parser)}, folder_.path());
    ASSERT_EQ(read.status, 0) << read.err;
    EXPECT_THAT(read_text(folder_ / "all.drcov"), HasSubstr("BB Table: " + read.out));
}

struct Score {
    /// The share of the twin's functions that were found, and of those found that it lists.
    double recall;
    double precision;
};

/// `removed` are options for strip.
Score recover_stripped(const std::string& twin, Words removed = {}) {
    const TempFolder folder;
    removed.insert(removed.begin(), {"strip", "-o", folder / "stripped", twin});
    run(removed);
    ModuleSet modules;
    const Module& module = modules.at(modules.add_file(folder / "stripped"));
    const Symbols symbols(module);

    std::set<std::uint64_t> listed;
    for (const std::string& line : lines_of(run({"readelf", "--wide", "--syms", twin}).out)) {
        if (line.find(" FUNC ") != std::string::npos && line.find(" UND ") == std::string::npos)
            listed.insert(hex_at(line, line.find(':') + 1) - module.image.link_address());
    }
    double found = 0;
    double right = 0;
    for (const CodeFunction& function : recover_code(module.image, symbols).functions) {
        found += function.is_stub ? 0 : 1;
        right += listed.contains(function.code.start) ? 1 : 0;
    }
    EXPECT_GT(listed.size(), 2000);
    const Score recovery{right / static_cast<double>(listed.size()), right / found};
    fmt::print("{} functions: recall {:.4f}, precision {:.4f}\n", listed.size(), recovery.recall,
               recovery.precision);
    return recovery;
}

TEST(Recovery, FindsTheFunctionsOfLargeStrippedPrograms) {
    for (const char* twin : {"large_c", "large_cpp"}) {
        const Score recovery = recover_stripped(test_program(twin));
        EXPECT_GT(recovery.recall, 0.99) << twin;
        EXPECT_GT(recovery.precision, 0.99) << twin;
    }
}

TEST(Recovery, NeedsNoUnwindingTableInC) {
    const Score recovery =
        recover_stripped(test_program("large_c"), {"-R", ".eh_frame", "-R", ".eh_frame_hdr"});
    EXPECT_GT(recovery.recall, 0.98);
    EXPECT_GT(recovery.precision, 0.98);
}

}  // namespace
}  // namespace branchfuzz::testing
