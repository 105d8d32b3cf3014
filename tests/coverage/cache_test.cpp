/// The parts of the cache of runs, with a made-up target.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <random>

#include "engine/coverage/cache/run_cache.h"
#include "engine/coverage/core_watch.h"
#include "tests/support/process.h"
#include "tests/support/property.h"

namespace branchfuzz::testing {
namespace {

CacheFolder cache_folder_at(const fs::path& path, CacheLimits limits = {}) {
    if (std::optional<CacheFolder> folder = CacheFolder::open(path, limits)) return *folder;
    throw Error("cannot make {}", shown(path));
}

/// A target that reads one file. Each input takes the edge that is named by its first byte.
class CachedRuns : public ::testing::Test, protected RunMaker {
protected:
    [[nodiscard]] std::string key() const override { return "target"; }
    void prepare() override {}
    std::vector<InputResult> make_runs(const std::vector<InputFile>& files, const RunReader& reader,
                                       RunFindings& /*findings*/) override {
        std::vector<InputResult> results;
        std::vector<Edge> edges;
        for (const InputFile& file : files) {
            const std::string input = read_text(file.path);
            ran_ += input;
            const Outcome outcome{.kind = too_slow_.find(input) != std::string::npos
                                              ? Outcome::Kind::timed_out
                                              : Outcome::Kind::exited};
            const EdgeHit hit{static_cast<EdgeIndex>(edges.size()), 1};
            edges.push_back({{module_, static_cast<std::uint32_t>(input[0])}, {}});
            reader({hit.edge, file, outcome, {&hit, 1}, edges, outcome.was_killed() && is_busy_});
            results.push_back(
                {.file = file, .outcome = outcome, .hash = hash_bytes(as_bytes(input))});
        }
        used_->add(paths_);
        meanwhile_();
        return results;
    }

    /// For each input the edge that it took, and `!` if it timed out; and then those that were run.
    std::string ask() {
        ran_.clear();
        const std::vector<InputFile> files = list_inputs(folder_ / "in");
        Words answers(files.size());
        const RunReader reader = [&](const branchfuzz::Run& run) {
            answers[run.input] += static_cast<char>(run.edges[run.hits[0].edge].from.offset);
            if (run.outcome.kind == Outcome::Kind::timed_out) answers[run.input] += '!';
        };
        RunCache(cache_folder_at(folder_ / "cache"), used_, RunCache::Earlier::used)
            .run({files, 100, Arrivals::with, reader}, *this, modules_);
        return fmt::format("{} ran {}", fmt::join(answers, ""), ran_);
    }

    void SetUp() override {
        for (const char* name : {"a", "b", "c"}) folder_.write(std::string("in/") + name, name);
        paths_ = {{{folder_.write("settings/file", "1")}, {folder_ / "settings/absent"}}};
    }

    TempFolder folder_;
    ModuleSet modules_;
    ModuleId module_ = modules_.add_file(test_program("sample"));
    std::shared_ptr<UsedPaths> used_ = std::make_shared<UsedPaths>();
    std::optional<std::vector<UsedPath>> paths_;
    std::function<void()> meanwhile_ = [] {};
    std::string too_slow_;
    bool is_busy_ = true;
    std::string ran_;
};

TEST_F(CachedRuns, AFalseHangDoesNotLast) {
    too_slow_ = "bc";
    EXPECT_EQ(ask(), "ab!c! ran abc");
    EXPECT_EQ(ask(), "ab!c! ran bc");
    too_slow_ = "c";
    EXPECT_EQ(ask(), "abc! ran bcb");
    EXPECT_EQ(ask(), "abc! ran c");
}

TEST_F(CachedRuns, AHangOnAnIdleMachineIsBelieved) {
    too_slow_ = "b";
    EXPECT_EQ(ask(), "ab!c ran abc");
    is_busy_ = false;
    EXPECT_EQ(ask(), "ab!c ran b");
    EXPECT_EQ(ask(), "ab!c ran ");
}

TEST(CoreWatch, CountsTheTimeThatProcessesHaveComputed) {
    CoreWatch watch(std::chrono::milliseconds(4));
    watch.before_run();
    EXPECT_EQ(run({"sleep", "0.1"}).status, 0);
    EXPECT_FALSE(watch.had_core());

    const Duration before = cpu_time_of_own_processes();
    const Process busy({"sh", "-c", "while :; do :; done"});
    EXPECT_TRUE(eventually([&] { return cpu_time_of_own_processes() > before; }));
}

TEST_F(CachedRuns, AreFoundByContentAndNotByName) {
    EXPECT_EQ(ask(), "abc ran abc");
    fs::rename(folder_ / "in/a", folder_ / "in/z");
    EXPECT_EQ(ask(), "bca ran ");
    folder_.write("in/0", "d");
    folder_.write("in/twin", "b");
    EXPECT_EQ(ask(), "dbcba ran db");
    EXPECT_EQ(ask(), "dbcba ran ");
}

TEST_F(CachedRuns, AreNotKeptIfAPathChangesWhileTheyAreMade) {
    const std::vector<std::function<void()>> changes{
        [&] { folder_.write("settings/file", "2"); }, [&] { folder_.write("settings/absent", ""); },
        // The target has found a file that is gone again.
        [&] { used_->add({{{folder_ / "settings/passing", true, 7}}}); }};
    for (const std::function<void()>& change : changes) {
        meanwhile_ = change;
        EXPECT_EQ(ask(), "abc ran abc");
    }
    meanwhile_ = [] {};
    EXPECT_EQ(ask(), "abc ran abc");
    EXPECT_EQ(ask(), "abc ran ");
}

TEST_F(CachedRuns, AreNotKeptIfWhatTheyReadIsUnknown) {
    ASSERT_EQ(mkfifo((folder_ / "fifo").c_str(), S_IRWXU), 0);
    for (const auto& paths : std::vector<std::optional<std::vector<UsedPath>>>{
             std::nullopt, {{{folder_ / "fifo"}}}, {{{folder_ / "settings/file", true, 0}}}}) {
        paths_ = paths;
        EXPECT_EQ(ask(), "abc ran abc");
        EXPECT_EQ(ask(), "abc ran abc");
    }
}

TEST_F(CachedRuns, ATextIsRecalledWhileItsFilesStay) {
    RunCache cache(cache_folder_at(folder_ / "cache"), used_, RunCache::Earlier::used);
    EXPECT_EQ(cache.recall("key"), std::nullopt);
    cache.renew("key", [&] {
        used_->add(paths_);
        return "text";
    });
    EXPECT_EQ(cache.recall("key"), "text");
    EXPECT_EQ(cache.recall("other"), std::nullopt);
    folder_.write("settings/absent", "");
    EXPECT_EQ(cache.recall("key"), std::nullopt);
}

void keep_entry(const CacheFolder& cache, const std::string& name, std::size_t size) {
    std::mt19937 random(1);
    Bytes piece(size);
    std::ranges::generate(piece, random);
    CacheDraft draft(cache, name);
    draft.add_piece(piece);
    draft.finish({}, as_bytes("summary"));
}

TEST(CacheFolder, StaysWithinItsLimitsAndKeepsWhatIsInUse) {
    const TempFolder folder;
    const CacheFolder cache = cache_folder_at(folder / "cache", {.bytes = 10'000});
    const auto age = [&](const char* name, int days) {
        fs::last_write_time(folder.path() / "cache" / name,
                            fs::file_time_type::clock::now() - std::chrono::days(days));
    };
    keep_entry(cache, "ancient", 10);
    age("ancient", 31);
    folder.write("cache/.draft-left", "");
    age(".draft-left", 2);
    keep_entry(cache, "used", 4000);
    keep_entry(cache, "unused", 4000);
    age("used", 3);
    age("unused", 2);
    EXPECT_TRUE(cache.find("used"));
    keep_entry(cache, "new", 4000);
    keep_entry(cache, "too-large", 6000);
    EXPECT_THAT(cache.names(""), ::testing::UnorderedElementsAre("new", "used"));

    fs::rename(folder / "cache/new", folder / "cache/foreign");
    EXPECT_FALSE(cache.find("foreign"));
}

RC_GTEST_PROP(CacheFolder, FindsNoDamagedEntry, ()) {
    const TempFolder folder;
    const CacheFolder cache = cache_folder_at(folder / "cache");
    keep_entry(cache, "name", 50);
    const Bytes whole = read_file(folder / "cache/name");
    const Bytes bytes = damaged(whole);
    folder.write("cache/name", as_text(bytes));
    RC_ASSERT(cache.find("name").has_value() == (bytes == whole));
}

/// Returns the stream of one run with any hits, and a crash.
Bytes pack_any_run(RunPacker& packer, const Outcome& outcome, std::vector<EdgeHit>& hits) {
    std::vector<Edge> edges(any_between(1, 300), {{ModuleId{7}, 0x1234}, {}});
    hits.resize(any_between(0, 20));
    for (EdgeHit& hit : hits)
        hit = {any_between<EdgeIndex>(0, edges.size() - 1), std::uint64_t{1} << any_between(0, 63)};
    Bytes bytes;
    packer.append({0, {}, outcome, hits, edges}, bytes);
    return bytes;
}

RC_GTEST_PROP(RunStream, GivesBackARunAndSurvivesDamage, ()) {
    const Outcome outcome{.kind = Outcome::Kind::crashed,
                          .crash = {.signal = 11, .location = {ModuleId{9}, 5}, .signature = 77},
                          .duration = Duration(any_between(0, 1'000'000))};
    RunPacker packer;
    std::vector<EdgeHit> hits;
    const Bytes whole = pack_any_run(packer, outcome, hits);
    RunUnpacker unpacker(packer.numbers(), Arrivals::with);
    ByteView rest = whole;
    unpacker.take(rest);
    RC_ASSERT(rest.empty());
    RC_ASSERT(unpacker.outcome().crash == outcome.crash);
    RC_ASSERT(unpacker.outcome().duration == outcome.duration);
    RC_ASSERT(std::ranges::equal(unpacker.hits(), hits, [](EdgeHit one, EdgeHit other) {
        return one.edge == other.edge && one.count == other.count;
    }));

    const Bytes bytes = damaged(whole);
    RunUnpacker wary(packer.numbers(), Arrivals::with);
    try {
        wary.take(rest = bytes);
    } catch (const DamagedRecord&) {
        return;
    }
    for (const EdgeHit& hit : wary.hits()) RC_ASSERT(hit.edge < wary.edges().size());
}

}  // namespace
}  // namespace branchfuzz::testing
