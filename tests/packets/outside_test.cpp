#include <gtest/gtest.h>

#include <regex>
#include <sstream>

#include "tests/packets/decoding.h"
#include "tests/packets/outside_traces.h"
#include "tracer/image/code_walk.h"

namespace branchfuzz::testing {
namespace {

TEST(OutsideTraces, OursEqualsLibiptOnHardwareTraces) {
    const char* folder = std::getenv("BRANCHFUZZ_HARDWARE_TRACES");
    if (folder == nullptr)
        GTEST_SKIP() << "set BRANCHFUZZ_HARDWARE_TRACES to test_data of libxdc_experiments";
    for (const auto& [name, taken] : {std::pair{"Unzip", 44'252}, {"foo", 14'933}}) {
        const HardwareTrace real(fs::path(folder) / name);
        const Traced traced{real.modules, real.layout, real.trace, {HardwareTrace::kCpu}};
        const Decoded libipt = decode(traced, Decoder::libipt);
        const auto is_taken_inside = [](const Branch& branch) {
            return branch.kind != BranchKind::not_taken && !branch.to.is_outside();
        };
        EXPECT_EQ(std::ranges::count_if(libipt.branches, is_taken_inside), taken);
        for (const Decoder which : {Decoder::ours, Decoder::parallel}) {
            const Decoded ours = decode(traced, which);
            EXPECT_EQ(differences(libipt.edges, ours.edges), "") << name;
            EXPECT_EQ(ours.gaps.size(), libipt.gaps.size()) << name;
            EXPECT_EQ(ours.handed_over, 0U) << name;
        }
    }
}

/// The decisions between the addresses that a case expects with no event between them.
EdgeMap expected_edges(const fs::path& listing, const ModuleSet& modules,
                       const CodeLayout& layout) {
    std::vector<Branch> branches;
    std::istringstream lines(read_text(listing));
    Location from;
    for (std::string line; std::getline(lines, line);) {
        const bool is_address = std::regex_match(line, std::regex(R"(\s*[0-9a-f]{1,16}\s*)"));
        const Location to =
            is_address ? layout.locate(RuntimeAddress{std::stoull(line, nullptr, 16)}) : Location{};
        if (!from.is_outside() && !to.is_outside()) {
            if (const auto shape = branch_at(modules.at(from.module).image, from.offset))
                branches.push_back({from, to, shape->kind});
        }
        from = to;
    }
    return edges_of(modules, branches);
}

TEST(OutsideTraces, OursEqualsLibiptOnItsOwnCases) {
    const char* cases = std::getenv("BRANCHFUZZ_LIBIPT_CASES");
    const char* pttc = std::getenv("BRANCHFUZZ_PTTC");
    if (cases == nullptr || pttc == nullptr)
        GTEST_SKIP() << "set BRANCHFUZZ_LIBIPT_CASES to libipt's test/src, and BRANCHFUZZ_PTTC";
    int compared = 0;
    int with_notes = 0;
    int handed_over = 0;
    for (const fs::path& source : fs::directory_iterator(cases)) {
        const std::string text = source.extension() == ".ptt" ? read_text(source) : "";
        std::smatch origin;
        const bool is_64_bit_flow = std::regex_search(text, std::regex(R"(\.exp\(ptxed\))")) &&
                                    !std::regex_search(text, std::regex("bits (16|32)|32bit"));
        // These instructions are newer than the packaged libipt.
        if (std::regex_search(text, std::regex("; (uiret|eretu)\n"))) continue;
        if (!is_64_bit_flow || !std::regex_search(text, origin, std::regex(R"(org\s+(0x\w+))")))
            continue;
        DecodeOptions options;
        if (std::smatch cpu; std::regex_search(text, cpu, std::regex(R"(; cpu 6/(\d+))")))
            options.cpu = {6, static_cast<std::uint8_t>(std::stoi(cpu[1]))};
        const TempFolder folder;
        ASSERT_EQ(run({pttc, source}, folder.path()).status, 0) << source;
        const Bytes code = read_file(folder / source.stem() + ".bin");
        const Bytes trace = read_file(folder / source.stem() + ".pt");

        ModuleSet modules;
        CodeLayout layout;
        layout.add(RuntimeAddress{std::stoull(origin[1], nullptr, 16)}, code.size(),
                   {modules.add({"case", CodeImage::of_code(code)}), 0});
        const Decoded ours = decode({modules, layout, trace, options}, Decoder::ours);
        const Decoded libipt = decode({modules, layout, trace, options}, Decoder::libipt);
        EXPECT_EQ(differences(libipt.edges, ours.edges), "") << source.stem();
        const bool has_notes =
            source.stem().native().starts_with("ptet") || text.find("trig(") != std::string::npos;
        if (has_notes) {
            EXPECT_EQ(ours.gaps.size() + libipt.gaps.size(), 0U) << source.stem();
        }
        with_notes += has_notes ? 1 : 0;
        const fs::path listing = folder / source.stem() + "-ptxed.exp";
        if (fs::exists(listing)) {
            EXPECT_TRUE(is_part_of(expected_edges(listing, modules, layout), ours.edges))
                << source.stem();
        }

        ++compared;
        handed_over += ours.handed_over != 0 ? 1 : 0;
    }
    EXPECT_GT(compared, 90);
    std::printf("%d cases, %d with events or triggers; ours handed %d over to libipt\n", compared,
                with_notes, handed_over);
}

}  // namespace
}  // namespace branchfuzz::testing
