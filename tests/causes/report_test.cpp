/// The reports of one finding, and the parsers that this folder's verbs have.
#include "engine/debug/gdb_link.h"
#include "engine/replay/baseline.h"
#include "engine/store/group_index.h"
#include "tests/causes/fixture.h"
#include "tests/support/property.h"

namespace branchfuzz::testing {
namespace {

class Reports : public Causes {
protected:
    Reports() { folder_.write("input", planted_input('a')); }
};

TEST_F(Reports, EveryOneStatesTheConditions) {
    for (const Words& verb : {Words{"replay", "text"},
                              {"replay", "json"},
                              {"replay", "html"},
                              {"triage", "text"},
                              {"triage", "json"},
                              {"triage", "sarif"}}) {
        EXPECT_THAT(branchfuzz({verb[0], "-i", "input", "--format", verb[1], "-e", "tag", "--env",
                                "MODE=strict", "-m", "900"},
                               planted())
                        .out,
                    AllOf(HasSubstr("input.tag"), HasSubstr("MODE=strict"),
                          HasSubstr("--memory=900"), HasSubstr("PATH=")))
            << verb[0] << verb[1];
    }
}

TEST_F(Reports, ARecordRunsAgainGivesItsInputAndSaysWhatItLacks) {
    fs::copy_file(planted()[0], folder_ / "program");
    branchfuzz({"replay", "-i", "input", "--format", "record", "-o", "record"},
               {"./program", "@@"});
    EXPECT_EQ(report({"replay", "-i", "record"})["cause"]["input_bytes"].size(), 8);
    EXPECT_EQ(branchfuzz({"replay", "-i", "record", "--format", "input"}).out, planted_input('a'));
    EXPECT_THAT(branchfuzz({"replay", "--trace", "record"}).out,
                HasSubstr("Cause: not known: that takes the program"));
    EXPECT_THAT(branchfuzz({"replay", "--trace", "record", "--format", "tenet"}).err,
                HasSubstr("no registers or memory"));
    fs::remove(folder_ / "program");
    const Finished without = branchfuzz({"replay", "-i", "record"});
    EXPECT_EQ(without.status, 1);
    EXPECT_THAT(without.err, HasSubstr("nothing is run"));
    EXPECT_THAT(without.out, StartsWith("wild jump"));
}

/// Each read must see what the trace has last said of those bytes, as Tenet would show them.
TEST_F(Reports, TenetHasTheRegistersAndAMemoryThatAgreesWithItself) {
    std::map<std::string, std::uint64_t> registers;
    std::map<std::uint64_t, std::string> memory;
    std::size_t checked = 0;
    const Words lines =
        lines_of(branchfuzz({"replay", "-i", "input", "--format", "tenet"}, planted()).out);
    for (const std::string& line : lines) {
        std::istringstream items(line);
        for (std::string name, value;
             std::getline(items, name, '=') && std::getline(items, value, ',');) {
            const std::uint64_t number = std::stoull(value, nullptr, 16);
            if (name[0] == 'r') registers[name] = number;
            const std::string bytes = name[0] == 'm' ? value.substr(value.find(':') + 1) : "";
            for (std::size_t i = 0; i < bytes.size() / 2; ++i) {
                if (name == "mr" && memory.contains(number + i)) {
                    ASSERT_EQ(memory[number + i], bytes.substr(2 * i, 2)) << line;
                    ++checked;
                }
                memory[number + i] = bytes.substr(2 * i, 2);
            }
        }
        ASSERT_EQ(registers.size(), 17) << line;
    }
    EXPECT_GT(checked, 100'000);
    EXPECT_THAT(lines, Contains(HasSubstr("3535353535350000")));
}

TEST_F(Reports, TheSamplesKeepTheirKeys) {
    const auto keys_of = [](const Json& json) {
        std::set<std::string> keys;
        const Json flat = json.flatten();
        for (const auto& [key, value] : flat.items()) {
            if (key.find_first_of("123456789") == std::string::npos) keys.insert(key);
        }
        return keys;
    };
    for (const std::string verb : {"replay", "triage"}) {
        const Json sample =
            Json::parse(read_text(source_path("tests/formats/" + verb + "-1.json")));
        EXPECT_THAT(keys_of(report({verb, "-i", "input"}, planted())),
                    ::testing::IsSupersetOf(keys_of(sample)));
    }
    const Baseline baseline = read_baseline(source_path("tests/formats/triage-1.json"));
    ASSERT_EQ(baseline.groups.size(), 1);
    EXPECT_EQ(baseline.groups[0].inputs[0].likeness.value_or(Likeness{}).verdict, "wild jump");
    const std::string index = read_text(source_path("tests/formats/groups-1.json"));
    EXPECT_EQ(parse_group_index(index).at("crashes-000001").state, IndexedFinding::State::fixed);
    EXPECT_EQ(Json::parse(format_group_index(parse_group_index(index))), Json::parse(index));
}

TEST_F(Reports, ABaselineOpensAsAnEditorOrAShellHasSavedIt) {
    const std::string clean = read_text(source_path("tests/formats/triage-1.json"));
    std::string wide = "\xff\xfe";
    for (const char letter : clean)
        wide += letter == '\n' ? std::string{'\r', 0, '\n', 0} : std::string{letter, 0};
    for (const std::string& text : {"\xef\xbb\xbf" + clean, wide})
        EXPECT_EQ(read_baseline(folder_.write("saved", text)).groups.at(0).key,
                  Json::parse(clean)["groups"][0]["key"].get<std::string>());
    EXPECT_THAT(branchfuzz({"triage", "--baseline", "input"}, planted()).err,
                HasSubstr("input is no report of triage"));
}

RC_GTEST_PROP(ReportParsers, ADamagedBaselineOrIndexIsReadOrRefused, ()) {
    const auto damaged_sample = [](const char* name) {
        const std::string text = read_text(source_path(name));
        return damaged({text.begin(), text.end()});
    };
    try {
        for (const auto& [name, finding] :
             parse_group_index(as_text(damaged_sample("tests/formats/groups-1.json"))))
            RC_ASSERT(!finding.keys.empty());
        for (const Baseline::Group& group :
             parse_baseline(as_text(damaged_sample("tests/formats/triage-1.json")), "").groups)
            RC_ASSERT(!group.inputs.empty());
    } catch (const Error& error) {
        RC_ASSERT(std::string_view(error.what()).find(".\n") != std::string_view::npos);
    }
}

RC_GTEST_PROP(ReportParsers, AGdbPacketIsReadAfterAnyNoise,
              (const std::string& noise, std::string data)) {
    std::erase_if(data, [](char byte) {
        return std::string_view("$#}*").find(byte) != std::string_view::npos;
    });
    GdbPacketReader reader;
    GdbPacketReader::Event last{};
    for (const char byte : noise + framed(data)) last = reader.take(byte);
    RC_ASSERT(last == GdbPacketReader::Event::packet);
    RC_ASSERT(reader.packet() == data);
}

TEST(ReportParsers, AGdbPacketThatIsTooLongOrChangedIsRefused) {
    for (const std::string& text : {framed(std::string(kLargestGdbPacket + 1, 'a')),
                                    std::string("$g#00"), std::string("$#zz")}) {
        GdbPacketReader reader;
        GdbPacketReader::Event last{};
        for (const char byte : text) last = reader.take(byte);
        EXPECT_EQ(last, GdbPacketReader::Event::bad_packet);
    }
}

}  // namespace
}  // namespace branchfuzz::testing
