/// The parts of coverage alone, with seeded properties.
#include <gmock/gmock.h>

#include <set>

#include "engine/coverage/instruction_counts.h"
#include "engine/coverage/minimiser.h"
#include "engine/coverage/output_folder.h"
#include "engine/feedback/novelty.h"
#include "tests/support/paths.h"
#include "tests/support/property.h"
#include "tracer/base/error.h"
#include "tracer/image/debug_info.h"
#include "tracer/image/named_code.h"
#include "tracer/image/recovery/code_map.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ElementsAre;

struct MadeUpRun {
    InputFile file;
    std::vector<EdgeHit> hits;
};

/// With `reversed`, the runs come in the other order, and their edges have other indices.
std::vector<std::uint32_t> minimise(const std::vector<MadeUpRun>& runs, bool reversed) {
    const std::vector<Edge> edges(100);
    Minimiser minimiser(Minimiser::Features::buckets);
    for (std::uint32_t i = 0; i < runs.size(); ++i) {
        const std::uint32_t input = reversed ? runs.size() - 1 - i : i;
        std::vector<EdgeHit> hits = runs[input].hits;
        for (EdgeHit& hit : hits) hit.edge = reversed ? edges.size() - 1 - hit.edge : hit.edge;
        minimiser.add({input, runs[input].file, {}, hits, edges});
    }
    return minimiser.choose();
}

RC_GTEST_PROP(Minimiser, KeepsEveryBucketAndNothingNeedlessInAnyOrder, ()) {
    std::vector<MadeUpRun> runs(any_between(1, 24));
    for (MadeUpRun& run : runs) {
        run.file.size = any_between(0, 9);
        for (EdgeIndex edge = 0; edge < 100; edge += 33 * any_between(1, 2))
            run.hits.push_back({edge, any_between(1U, 5U)});
    }
    const auto features_of = [&](const auto& is_included) {
        std::set<std::pair<EdgeIndex, Buckets>> features;
        for (std::uint32_t input = 0; input < runs.size(); ++input) {
            if (!is_included(input)) continue;
            for (const EdgeHit& hit : runs[input].hits)
                features.emplace(hit.edge, bucket_of(hit.count));
        }
        return features.size();
    };
    const std::vector<std::uint32_t> chosen = minimise(runs, false);
    const auto is_chosen = [&](std::uint32_t input) {
        return std::ranges::count(chosen, input) != 0;
    };
    const std::size_t all = features_of([](std::uint32_t /*input*/) { return true; });
    RC_ASSERT(features_of(is_chosen) == all);
    for (const std::uint32_t left_out : chosen) {
        const std::size_t rest =
            features_of([&](std::uint32_t input) { return input != left_out && is_chosen(input); });
        RC_ASSERT(rest < all);
    }
    RC_ASSERT(minimise(runs, true) == chosen);
}

TEST(Minimiser, PrefersAFastInputToASlightlySmallerOne) {
    EXPECT_THAT(minimise({{{"slow", 10}, {{0, 50'000'000}}}, {{"fast", 20}, {{0, 200}}}}, false),
                ElementsAre(1));
}

TEST(InstructionCounter, TheWayBackFromTheKernelCountsOnce) {
    ModuleSet modules;
    // syscall; nop; jmp $
    const ModuleId code = modules.add({"code", CodeImage::of_code({0x0f, 0x05, 0x90, 0xeb, 0xfe})});
    CorpusCoverage corpus{.arrivals = {{{{}, {code, 0}}, 3}}};
    EXPECT_EQ(count_at(InstructionCounter(modules).count(corpus), {code, 3}), 3);
    corpus.arrivals.push_back({{{}, {code, 2}}, 3});
    EXPECT_EQ(count_at(InstructionCounter(modules).count(corpus), {code, 3}), 3);
}

TEST(NamedCode, SplitsOffOnlyANumber) {
    EXPECT_EQ(NamedCode("libstdc++.so.6+0x1F").name, "libstdc++.so.6");
    EXPECT_EQ(NamedCode("libstdc++.so.6+0x1F").offset, 31);
    EXPECT_EQ(NamedCode("a/b.c:12").line, 12);
    for (const char* whole : {"ns::add", "Big::operator+", "x+0x100000000", "x+-1", ""})
        EXPECT_EQ(NamedCode(whole).name, whole);
}

TEST(DistinctNames, StayLegalAndApart) {
    const std::string longest(255, 'x');
    const std::vector<std::string> names = distinct_names(
        {{"a/s.png"}, {"b/s.png"}, {"s.2.png"}, {longest}, {"c/" + longest}}, ".log");
    EXPECT_THAT(names, ElementsAre("s.png.log", "s.2.png.log", "s.2.2.png.log",
                                   longest.substr(4) + ".log", longest.substr(6) + ".2.log"));
}

void check_map(const CodeMap& map) {
    const auto is_block = [&](std::uint32_t index) {
        return index == kNone || index < map.blocks.size();
    };
    bool is_sound = true;
    for (std::uint32_t index = 0; index < map.blocks.size(); ++index) {
        const CodeBlock& block = map.blocks[index];
        const CodeFunction& function = map.functions.at(block.function);
        is_sound = is_sound && block.code.contains(block.last) && is_block(block.next) &&
                   is_block(block.target) && index >= function.first_block &&
                   index < function.end_block &&
                   (index == 0 || map.blocks[index - 1].code.start < block.code.start);
    }
    RC_ASSERT(is_sound);
}

RC_GTEST_PROP(Recovery, AnyBytesGiveASoundMapWithWhatRan, (const Bytes& code)) {
    const Module module{"code", CodeImage::of_code(code)};
    const auto entry = any_between<std::uint32_t>(0, code.size());
    const CodeMap map = recover_code(module.image, Symbols(module), {{entry}, {entry / 2}});
    check_map(map);
    RC_ASSERT(outline_at(module.image, entry).length == 0 ||
              block_holding(map.blocks, entry) != kNone);
}

RC_GTEST_PROP(Recovery, ADamagedFileGivesASoundMap, ()) {
    static const Bytes kFile = read_file(test_program("sample"));
    const TempFolder folder;
    const Bytes file = damaged(kFile, any_between(0, 1) == 0 ? 0x1000 : kFile.size());
    Module module{"damaged", {}, folder.write("damaged", as_text(file))};
    try {
        module.image = CodeImage::parse(file);
    } catch (const Error&) {
        return;
    }
    const Symbols symbols(module);
    check_map(recover_code(module.image, symbols));
    for (const DebugInfo::Function& function : symbols.debug_info().functions())
        RC_ASSERT(function.source.line != 0U);
}

}  // namespace
}  // namespace branchfuzz::testing
