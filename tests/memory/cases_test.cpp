/// The checker and Valgrind's Memcheck on the small programs of programs/.
#include <gmock/gmock.h>

#include "engine/crash/memory_verdict.h"
#include "tests/support/memcheck.h"
#include "tests/support/tracing.h"

namespace branchfuzz::testing {
namespace {

/// The names of the dynamically linked ones.
Words memory_cases() {
    Words names;
    for (const fs::path& path : fs::directory_iterator(test_program("memory"))) {
        if (!path.native().ends_with("-static")) names.push_back(path.filename());
    }
    std::ranges::sort(names);
    return names;
}

/// The titles of two runs from one snapshot, which must be alike.
std::string our_title(const std::string& program, abi::Checks checks, LocalSource source) {
    TargetSpec spec = spec_for({program});
    spec.checks = checks;
    ModuleSet modules;
    const auto tracer = make_local_tracer(source, spec, modules, {});
    const auto title = [&] {
        const Outcome outcome =
            Recorder(modules, source == LocalSource::soft_pt).run(*tracer, "x").outcome;
        if (outcome.is_memory_error()) return title_of(outcome.crash.memory);
        return outcome.has_exited() && outcome.status == 0 ? "correct" : describe(outcome);
    };
    const std::string first = title();
    EXPECT_EQ(title(), first);
    return first;
}

class MemoryCase : public ::testing::TestWithParam<std::string> {};

TEST_P(MemoryCase, GetsMemchecksVerdict) {
    const std::string program = test_program("memory/" + GetParam());
    std::string title = GetParam().substr(0, GetParam().find('.'));
    std::ranges::replace(title, '_', ' ');
    // Memcheck cannot throw from new, is slow to shadow gigabytes, and takes bytes past a block for
    // uninitialised ones if an aligned load has read them.
    const std::set<std::string> beyond_memcheck{"correct.exceptions_and_threads",
                                                "correct.block_beyond_the_heap",
                                                "heap_overflow.aligned_word_decides_a_branch"};
    if (!beyond_memcheck.contains(GetParam())) {
        const std::set<std::string> theirs = memcheck_titles(run(under_memcheck({program})).err);
        EXPECT_TRUE(title == "correct" ? theirs.empty() : theirs.contains(title))
            << ::testing::PrintToString(theirs);
    }

    EXPECT_EQ(our_title(program, abi::Checks::all, LocalSource::soft), title);
    EXPECT_EQ(our_title(program, abi::Checks::all, LocalSource::soft_pt), title);
    // Without their names, new and delete cannot be told from malloc and free.
    EXPECT_EQ(our_title(program + "-static", abi::Checks::all, LocalSource::soft),
              title == "mismatched free" ? "correct" : title);

    const bool is_grave =
        (title.starts_with("heap") && !GetParam().ends_with("decides_a_branch")) ||
        (title.ends_with("free") && title != "mismatched free");
    EXPECT_EQ(our_title(program, abi::Checks::addresses, LocalSource::soft),
              is_grave ? title : "correct");
}

INSTANTIATE_TEST_SUITE_P(, MemoryCase, ::testing::ValuesIn(memory_cases()), [](const auto& each) {
    std::string name = each.param;
    std::ranges::replace(name, '.', '_');
    return name;
});

TEST(MemoryCases, AreManyEnough) {
    const auto is_wrong = [](const std::string& name) { return !name.starts_with("correct"); };
    EXPECT_GE(std::ranges::count_if(memory_cases(), is_wrong), 40);
}

}  // namespace
}  // namespace branchfuzz::testing
