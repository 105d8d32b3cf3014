#include "tracer/base/cores.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <set>

namespace branchfuzz::testing {
namespace {

TEST(CoreClaims, SpreadOverTheCoresAndEndWithTheirHolder) {
    const std::size_t count = available_cores();
    if (count < 2) GTEST_SKIP() << "there is only one core to choose";
    const std::string realm = fmt::format("branchfuzz-test-{}", getpid());
    std::set<int> taken;
    std::vector<CoreClaims> holders;
    for (int i = 0; i < 2; ++i) taken.insert(holders.emplace_back(realm).choose(1).front());
    EXPECT_EQ(taken.size(), 2U);

    const int kept = holders.front().choose(1).front();
    holders.pop_back();
    EXPECT_NE(CoreClaims(realm).choose(1).front(), kept);
}

TEST(CoreClaims, ShareCoresEvenlyWhenThereAreTooFew) {
    const std::string realm = fmt::format("branchfuzz-test-{}", getpid());
    CoreClaims first(realm);
    const std::vector<int> all = first.choose(1 << 16);
    const std::set<int> cores(all.begin(), all.end());

    const std::vector<int> chosen = CoreClaims(realm).choose(2 * cores.size());
    for (const int core : cores) EXPECT_EQ(std::ranges::count(chosen, core), 2) << core;
}

}  // namespace
}  // namespace branchfuzz::testing
