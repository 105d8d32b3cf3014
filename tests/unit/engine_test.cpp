#include <gmock/gmock.h>

#include <set>

#include "engine/feedback/bitmap_reader.h"
#include "engine/feedback/coverage_map.h"
#include "engine/fuzz/scheduler.h"
#include "engine/store/shelf.h"
#include "tests/support/paths.h"
#include "tests/support/property.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ElementsAre;

Edge edge(std::uint32_t number) {
    return {{ModuleId{1}, number}, {ModuleId{1}, number + 2}};
}

Profile profile_of(const std::vector<EdgeIndex>& edges, std::uint64_t cost = 0) {
    Profile profile{{}, cost};
    for (const EdgeIndex index : edges) profile.hits.push_back({index, 1});
    return profile;
}

TEST(Buckets, AreThoseOfAfl) {
    std::vector<std::uint32_t> starts;
    for (std::uint32_t count = 1; count < 1000; ++count) {
        if (bucket_of(count) != bucket_of(count - 1)) starts.push_back(count);
        EXPECT_TRUE(std::has_single_bit(bucket_of(count)));
    }
    EXPECT_THAT(starts, ElementsAre(1, 2, 3, 4, 8, 16, 32, 128));
}

RC_GTEST_PROP(NoveltyKernels, FindTheOneUnseenBucket, (std::uint64_t seed)) {
    Random random(seed);
    std::vector<std::uint32_t> counts(1 + random.below(300));
    Bitmap expected;
    for (std::uint32_t& count : counts) {
        count = random.below(1ULL << random.below(33));
        expected.push_back(bucket_of(count));
    }
    Bitmap lacking = expected;
    const std::size_t cell = random.below(counts.size());
    lacking[cell] = ~lacking[cell];

    for (const NoveltyKernel& kernel : novelty_kernels()) {
        Bitmap buckets(counts.size());
        RC_ASSERT(!kernel.classify(counts, expected, buckets));
        RC_ASSERT(buckets == expected);
        RC_ASSERT(kernel.classify(counts, lacking, buckets) == (counts[cell] != 0));
    }
}

TEST(EdgeTable, NoTwoEdgesShareACell) {
    std::vector<Edge> edges(100'000);
    for (std::uint32_t i = 0; i < edges.size(); ++i) edges[i] = edge(i);
    EdgeTable table;
    std::vector<EdgeIndex> first;
    std::vector<EdgeIndex> again;
    table.intern(edges, first);
    table.intern(edges, again);
    EXPECT_EQ(std::set(first.begin(), first.end()).size(), edges.size());
    EXPECT_EQ(first, again);
    EXPECT_EQ(table.at(first[777]), edges[777]);
}

TEST(BitmapReader, TracersWithDifferentOrdersAgree) {
    EdgeTable table;
    BitmapReader first(table);
    BitmapReader second(table);
    first.read({std::vector{edge(1), edge(2)}, std::vector{0U, 5U}});
    second.read({std::vector{edge(2), edge(3), edge(1)}, std::vector{6U, 0U, 0U}});
    EXPECT_EQ(first.profile().hits, second.profile().hits);
    EXPECT_EQ(first.profile().hits.size(), 1);
}

TEST(BitmapReader, NoticesAnEdgeThatAppearsOnlyInTheRerun) {
    EdgeTable table;
    BitmapReader reader(table);
    reader.read({std::vector{edge(1)}, std::vector{4U}});
    reader.remember();
    const Bitmap earlier = reader.bitmap();
    reader.read({std::vector{edge(1), edge(2)}, std::vector{7U, 0U}});
    EXPECT_TRUE(!reader.has_news() && reader.equals(earlier));
    reader.read({std::vector{edge(1), edge(2)}, std::vector{7U, 1U}});
    EXPECT_TRUE(reader.has_news() && !reader.equals(earlier));
    EXPECT_THAT(reader.differences(earlier), ElementsAre(1));
}

TEST(CoverageMap, AnUnstableEdgeIsNeverNewAgain) {
    CoverageMap map;
    EXPECT_EQ(map.add({{{0, 1}}}), Novelty::new_edge);
    EXPECT_EQ(map.add({{{0, 2}}}), Novelty::new_count);
    map.mark_unstable(std::vector<EdgeIndex>{0, 5});
    EXPECT_EQ(map.judge({{{0, 64}, {5, 1}}}), Novelty::none);
    EXPECT_EQ(map.totals().edges, 2);
    EXPECT_EQ(map.totals().unstable, 2);
}

std::vector<int> picks_of(Scheduler& scheduler, std::size_t inputs) {
    std::vector<int> picks(inputs);
    for (int i = 0; i < 2000; ++i) ++picks.at(scheduler.next().id);
    return picks;
}

TEST(Scheduler, FavoursRareEdges) {
    Scheduler scheduler(1);
    for (std::size_t id = 0; id < 9; ++id) scheduler.add(id, 0, {{1}}, profile_of({0, 1}));
    scheduler.add(9, 0, {{1}}, profile_of({0, 2}));
    const std::vector<int> picks = picks_of(scheduler, 10);
    EXPECT_GT(picks[9], 3 * picks[0]);
    EXPECT_GT(picks[5], 0);
}

TEST(Scheduler, GivesFewTurnsToAnInputWhoseMutantsAreSlow) {
    Scheduler scheduler(1);
    for (const EdgeIndex id : {0, 1}) scheduler.add(id, 0, {{1}}, profile_of({id}));
    std::array<int, 2> picks{};
    for (int i = 0; i < 1100; ++i) {
        const Scheduler::Assignment assignment = scheduler.next();
        ++picks.at(assignment.id);
        scheduler.settle(assignment,
                         Scheduler::kBatchSize * kRunEffort * (assignment.id == 0 ? 1 : 10));
    }
    EXPECT_NEAR(picks[1], 100, 10);
}

TEST(Scheduler, GivesASlowInputASmallTurnAndSolvesItLast) {
    Scheduler scheduler(1);
    for (const EdgeIndex id : {0, 1, 2, 3})
        scheduler.add(id, 0, {{1}}, profile_of({id}, id == 3 ? 100'000'000 : 1));
    for (int i = 0; i < 3; ++i) EXPECT_EQ(scheduler.next(true).share, 1);
    const Scheduler::Assignment last = scheduler.next(true);
    EXPECT_TRUE(last.solves);
    EXPECT_LT(last.share, 0.1);
}

TEST(Scheduler, FavoursSmallAndFastInputs) {
    Scheduler scheduler(1);
    scheduler.add(0, 0, {Bytes(50'000)}, profile_of({0}));
    scheduler.add(1, 0, {{1}}, profile_of({1}));
    scheduler.add(2, 0, {{1}}, profile_of({2}, 1'000'000));
    const std::vector<int> picks = picks_of(scheduler, 3);
    EXPECT_GT(picks[1], 5 * picks[0]);
    EXPECT_GT(picks[1], 5 * picks[2]);
}

TEST(Shelf, GoesOnAfterTheHighestId) {
    const TempFolder folder;
    folder.write("queue/id:000004,orig:a", "old");
    folder.write("queue/README.txt", "no input");
    Shelf shelf(folder / "queue", folder / "staging");
    EXPECT_EQ(shelf.add(as_bytes("new"), "src:000004").file.path.filename(),
              "id:000005,src:000004");
    EXPECT_EQ(shelf.size(), 2);
    EXPECT_EQ(read_text(folder / "queue/id:000004,orig:a"), "old");
}

TEST(InputFiles, AreFoundOnceThroughFoldersAndLinks) {
    const TempFolder folder;
    folder.write("b/deep/two", "2");
    folder.write("a", "1");
    folder.write(".state/hidden", "3");
    fs::create_directory_symlink(folder.path(), folder / "b/circle");
    fs::create_symlink("nowhere", folder / "broken");
    std::vector<std::string> names;
    for (const InputFile& file : list_inputs(folder.path())) names.push_back(file.path.filename());
    EXPECT_THAT(names, ElementsAre("a", "two"));
}

}  // namespace
}  // namespace branchfuzz::testing
