/// --function, on programs/importer.c.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

class OneFunction : public CommandLine {
protected:
    OneFunction() {
        seed("a", "a harmless document");
        folder_.write("answers", "yes\n");
    }

    Finished verb(Words options, const Words& function, const std::string& how,
                  const std::string& program = "importer") {
        options.insert(options.end(), {"--stdin", "answers"});
        options.insert(options.end(), function.begin(), function.end());
        return run(branchfuzz_command(options, {test_program(program), how, "@@"}), folder_.path());
    }

    /// What the program prints in a run of `input`, which is the same when it is untouched.
    std::string output_of(const std::string& input, const Words& function, const std::string& how) {
        folder_.write("input", input);
        fs::remove(folder_ / "printed");
        const Finished finished =
            verb({"cov", "-i", "input", "--lead-in", "in/a", "--stdout", "printed"}, function, how);
        EXPECT_EQ(finished.status, 0) << finished.err;
        return read_text(folder_ / "printed");
    }

    /// The offset of parse_bytes, as `doctor` gives it.
    std::uint64_t parser_offset(const std::string& program) {
        const auto report = nlohmann::json::parse(
            verb({"doctor", "-i", "in/a", "--format", "json"}, {}, "bytes", program).out);
        const std::string place = report["target"]["functions"][0]["options"][1];
        return std::stoul(place.substr(place.rfind('+') + 1), nullptr, 16);
    }

    std::string error_for(const std::string& place, const std::string& program = "importer") {
        const Finished finished =
            verb({"cov", "-i", "in"}, {"--function", place}, "bytes", program);
        EXPECT_EQ(finished.status, 2) << place;
        return finished.err;
    }

    const Words parser_{"--function", "parse_bytes", "--data", "arg2", "--size", "rdx"};
};

class OneFunctionReached : public OneFunction, public ::testing::WithParamInterface<const char*> {};

TEST_P(OneFunctionReached, IsFuzzedAndItsCrashesAreConfirmedUntouched) {
    Words function = parser_;
    if (GetParam() == std::string("library")) {
        const auto report = nlohmann::json::parse(
            verb({"doctor", "-i", "in/a", "--format", "json"}, {}, "library").out);
        function = report["target"]["functions"][0]["options"].get<Words>();
        ASSERT_THAT(function[1], ::testing::StartsWith("libimporter_plug_in.so+"));
    }
    const Finished campaign =
        verb({"fuzz", "-i", "in", "-o", "out", "-j", "1", "-s", "1", "-E", "30000"}, function,
             GetParam());
    ASSERT_EQ(campaign.status, 0) << campaign.err;
    EXPECT_THAT(campaign.err, HasSubstr("the snapshot is at the function"));
    EXPECT_THAT(contents("crashes"),
                ::testing::UnorderedElementsAre(::testing::StartsWith("Fuzz"),
                                                ::testing::StartsWith("Over")));

    // The campaign remembers the function and its lead-in.
    fs::remove_all(folder_ / "in");
    EXPECT_THAT(
        run(branchfuzz_command({"triage", "-i", "out"}), folder_.path()).out,
        ::testing::AllOf(HasSubstr("2 groups"), HasSubstr("just past the end of the input"),
                         HasSubstr("10 of 10"), HasSubstr("may not be reachable from outside")));
}

INSTANTIATE_TEST_SUITE_P(, OneFunctionReached, ::testing::Values("bytes", "thread", "library"),
                         [](const auto& how) { return std::string(how.param); });

TEST_F(OneFunction, WithoutASizeTheInputIsACString) {
    const Words function{"--function", "parse_text", "--data", "arg1"};
    EXPECT_THAT(output_of("!1234", function, "text"), ::testing::EndsWith("text of 5\n"));
    EXPECT_THAT(output_of("", function, "text"), ::testing::EndsWith("text of 0\n"));
}

TEST_F(OneFunction, ARunEndsAtTheReturnOfTheFirstCallOrAtUntil) {
    EXPECT_THAT(output_of("((", {"--function", "parse_nested", "--data", "arg1"}, "nested"),
                ::testing::EndsWith("0123"));
    EXPECT_THAT(
        output_of("abc", {"--function", "parse_text", "--data", "arg1", "--until", "say_goodbye"},
                  "text"),
        ::testing::EndsWith("text of 3\nimported\n"));
}

TEST_F(OneFunction, ARunAlsoEndsAtAJumpOutOfItOrAtItsNextCall) {
    EXPECT_THAT(output_of("abc", {"--function", "parse_or_jump", "--data", "arg1"}, "jump"),
                ::testing::EndsWith("text of 3\n"));
    const Words until_next{"--function", "parse_text", "--data", "arg1", "--until", "parse_text"};
    EXPECT_THAT(output_of("abc", until_next, "twice"), ::testing::EndsWith("text of 3\n"));
    EXPECT_THAT(verb({"replay", "-i", "input"}, until_next, "twice").out,
                HasSubstr("exited with status 0"));
}

TEST_F(OneFunction, ItsReturnInAChildEndsTheRunThoughTheParentLivesOn) {
    const Finished campaign =
        verb({"fuzz", "-i", "in", "-o", "out", "-j", "1", "-E", "5"}, parser_, "child");
    ASSERT_EQ(campaign.status, 0) << campaign.err;
    EXPECT_THAT(contents("queue"), ::testing::Contains("a harmless document"));
    EXPECT_THAT(saved("hangs"), ::testing::IsEmpty());
    EXPECT_THAT(verb({"replay", "-i", "in/a"}, parser_, "child").out,
                HasSubstr("exited with status 0"));
}

TEST_F(OneFunction, WithoutDataItReadsTheInputsFile) {
    folder_.write("input", "Fuzz");
    EXPECT_THAT(verb({"replay", "-i", "input"}, {"--function", "parse_file"}, "file").out,
                ::testing::AllOf(HasSubstr("abort at importer+"), HasSubstr("10 of 10")));
    EXPECT_THAT(verb({"replay", "-i", "in/a"}, {"--function", "parse_file"}, "file").out,
                HasSubstr("exited with status 0"));
}

TEST_F(OneFunction, ACrashIsMinimisedAndItsRecordOpens) {
    folder_.write("input", "Fuzz and a long tail");
    EXPECT_EQ(verb({"tmin", "-i", "input", "-o", "small"}, parser_, "bytes").status, 0);
    EXPECT_EQ(read_text(folder_ / "small"), "Fuzz");
    verb({"replay", "-i", "small", "--format", "record", "-o", "record"}, parser_, "bytes");
    EXPECT_THAT(run(branchfuzz_command({"replay", "-i", "record"}), folder_.path()).out,
                HasSubstr("the input entered at parse_bytes"));
}

TEST_F(OneFunction, AWrongPlaceIsExplainedAndTheLikelyOneOffered) {
    using ::testing::AllOf;
    const std::uint64_t offset = parser_offset("importer");
    const auto place = [](std::uint64_t at) { return fmt::format("importer+{:#x}", at); };
    const auto offers = HasSubstr("Try --function " + place(offset));
    EXPECT_THAT(error_for(place(offset + 1)), AllOf(HasSubstr("inside an instruction"), offers));
    EXPECT_THAT(error_for(place(offset + 0x100000)), AllOf(HasSubstr("Ghidra's base"), offers));
    EXPECT_THAT(error_for(fmt::format("FUN_{:08x}", offset + 0x100000)), offers);
    EXPECT_THAT(error_for(fmt::format("{:#x}", offset)),
                AllOf(HasSubstr("names no module"), offers));
    EXPECT_THAT(error_for(place(1 << 30)), HasSubstr("is not in the code of importer"));
    EXPECT_THAT(error_for("parse_byte"), HasSubstr("Did you mean parse_bytes?"));
    EXPECT_THAT(error_for("never_called"),
                AllOf(HasSubstr("is never reached"),
                      HasSubstr(place(offset) + " --data arg2 --size arg3")));

    const std::uint64_t fixed = parser_offset("importer_fixed");
    EXPECT_THAT(error_for(fmt::format("importer_fixed+{:#x}", fixed + 0x400000), "importer_fixed"),
                HasSubstr(fmt::format("Try --function importer_fixed+{:#x}", fixed)));
}

TEST_F(OneFunction, BadArgumentsAreRefused) {
    const auto error = [&](const Words& function) {
        return verb({"cov", "-i", "in"}, function, "bytes").err;
    };
    EXPECT_THAT(error({"--function", "parse_bytes", "--until", "say_goodby"}),
                HasSubstr("Did you mean say_goodbye?"));
    EXPECT_THAT(error({"--function", "parse_bytes", "--until", "never_called"}),
                HasSubstr("is not reached"));
    EXPECT_THAT(error({"--function", "fread"}), HasSubstr("add --module libc.so.6"));
    EXPECT_THAT(error({"--data", "arg1"}), HasSubstr("Name it with --function"));
    EXPECT_THAT(error({"--function", "parse_bytes", "--data", "arg7"}), HasSubstr("arg1 to arg6"));
    EXPECT_THAT(error({"--function", "parse_bytes", "--size", "arg3"}), HasSubstr("--data"));
    EXPECT_THAT(error({"--function", "parse_bytes", "--data", "arg2", "--size", "rsi"}),
                HasSubstr("--size"));
}

TEST_F(OneFunction, DoctorFindsTheParsersOfRealPrograms) {
    const auto first_three = [&](const std::string& input, const Words& program) {
        const Words options{"doctor", "-i", source_path("corpus/" + input), "--format", "json"};
        const auto functions = nlohmann::json::parse(
            run(branchfuzz_command(options, program)).out)["target"]["functions"];
        Words found;
        for (std::size_t i = 0; i < std::min<std::size_t>(functions.size(), 3); ++i) {
            const auto words = functions[i]["options"].get<Words>();
            found.push_back(fmt::format("{} {}", functions[i]["name"].get<std::string>(),
                                        fmt::join(std::span(words).subspan(2), " ")));
        }
        return found;
    };
    using ::testing::Contains;
    EXPECT_THAT(first_three("xml/catalogue.xml", {"xmllint", "--memory", "--noout", "@@"}),
                Contains("xmlReadMemory --data arg1 --size arg2"));
    EXPECT_THAT(first_three("xml/catalogue.xml", {"xmlwf", "@@"}),
                Contains("XML_Parse --data arg2 --size arg3"));
    EXPECT_THAT(first_three("sql/table.sql", {"sqlite3", ":memory:"}),
                Contains("sqlite3_prepare_v2 --data arg2"));
}

}  // namespace
}  // namespace branchfuzz::testing
