/// Debian's gdb on `debug`, and the same gdb on the untouched program.
#include <fmt/ranges.h>

#include "tests/causes/fixture.h"
#include "tests/support/messages.h"
#include "tracer/base/text.h"

namespace branchfuzz::testing {
namespace {

class Debugger : public Causes {
protected:
    std::string gdb(const std::string& script) {
        const Finished finished =
            run({"gdb", "-nx", "-batch", "-x", folder_.write("script", script)}, folder_.path());
        EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
        return finished.out;
    }

    std::string debug(const std::string& input, const Words& target, const std::string& script,
                      Words options = {}) {
        folder_.write("input", input);
        options.insert(options.begin(), {"debug", "--serve", "-i", "input"});
        return gdb(fmt::format("target remote | {}\n{}",
                               shell_words(branchfuzz_command(options, target)), script));
    }

    /// The lines that start with `=`, without that.
    static Words answers_in(const std::string& text) {
        Words answers;
        for (const std::string& line : lines_of(text)) {
            if (line.starts_with('=')) answers.push_back(line.substr(1));
        }
        return answers;
    }

    const std::string where_ =
        "python print('=' + gdb.selected_frame().name(), gdb.selected_thread().ptid[1])\n";
};

TEST_F(Debugger, AWatchpointLeadsBackToTheStoreOfAnotherThread) {
    const std::string out = debug(planted_input('h', 1), planted(),
                                  where_ + "watch -l state.offset\nreverse-continue\n" + where_ +
                                      "info threads\ndelete\ncontinue\n" + where_);
    EXPECT_THAT(answers_in(out), ElementsAre("use_h 100", "in_thread 101", "use_h 100"));
    EXPECT_THAT(out,
                AllOf(HasSubstr("Old value = 13621"), HasSubstr("New value = 0"),
                      ContainsRegex("Thread 100 .*futex"), HasSubstr("received signal SIGSEGV")));
}

TEST_F(Debugger, EachThreadHasItsOwnVariables) {
    const std::string show = "printf \"=%d\\n\", own_number\n";
    EXPECT_THAT(answers_in(debug(planted_input('h'), planted(),
                                 show + "watch -l state.offset\nreverse-continue\n" + show)),
                ElementsAre("7", "8"));
}

TEST_F(Debugger, AWatchpointLeadsBackToTheStoreOfAnEarlierMessage) {
    const std::string out =
        debug(list_of({"hi", "N" + std::string(24, 'A'), "hi", "G"}), {test_program("greeter")},
              "watch -l session.greet\nreverse-continue\n" + where_ +
                  "up\ndelete\nwatch -l message[0]\nreverse-continue\nbacktrace\n",
              {"--socket", "tcp:7000"});
    EXPECT_THAT(answers_in(out), ElementsAre("set_name 100"));
    // The kernel's writes count too.
    EXPECT_THAT(out, AllOf(HasSubstr("Old value = 78 'N'"), HasSubstr("New value = 104 'h'"),
                           ContainsRegex("#0 [^\n]*read")));
}

TEST_F(Debugger, BreakpointsWorkBothWaysAndInLibrariesAndNothingCanBeChanged) {
    const std::string out = debug(
        planted_input('q'), planted(),
        "break busy\nreverse-continue\n" + where_ + "break strdup\nreverse-continue\n" + where_ +
            "continue\n" + where_ + "delete\nreverse-continue\nbreak main\ncontinue\n" + where_ +
            "python\ntry: gdb.execute('set var sink = 1')\nexcept gdb.error: "
            "print('=refused')\nend\n");
    EXPECT_THAT(answers_in(out),
                ElementsAre("busy 100", HasSubstr("strdup"), "busy 100", "main 100", "refused"));
    EXPECT_THAT(out, HasSubstr("No more reverse-execution history"));
}

TEST_F(Debugger, RegistersAndMemoryEqualThoseOfANativeSingleStep) {
    constexpr int kSamples = 20;
    const std::string define = R"(python
import hashlib
def sample(command, count):
    names = "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split()
    names += [f"xmm{i}.v2_int64[{half}]" for i in range(16) for half in (0, 1)]
    for _ in range(count):
        values = [hex(int(gdb.parse_and_eval("(long) $" + name))) for name in names]
        values.append(int(gdb.parse_and_eval("$eflags")) & 0xcd5)
        memory = gdb.parse_and_eval("memory")
        data = gdb.selected_inferior().read_memory(memory.address, memory.type.sizeof)
        print("=", *values, hashlib.md5(data).hexdigest())
        gdb.execute(command, to_string=True)
end
)";
    const std::string forwards = fmt::format("python sample('stepi 61', {})\n", kSamples);
    const std::string program = test_program("stepped");
    const Words native =
        answers_in(gdb(fmt::format("{}file {}\nbreak *work\nrun\n{}", define, program, forwards)));
    const Words ours =
        answers_in(debug("", {program},
                         fmt::format("{}break *work\nreverse-continue\ndelete\n{}reverse-stepi 61\n"
                                     "python sample('reverse-stepi 61', 10)\n",
                                     define, forwards)));
    ASSERT_EQ(std::set(native.begin(), native.end()).size(), kSamples);
    Words expected = native;
    expected.insert(expected.end(), native.rbegin(), native.rbegin() + 10);
    EXPECT_EQ(ours, expected);
}

TEST_F(Debugger, WithoutServeItStartsGdbAtTheFinding) {
    folder_.write("input", planted_input('c'));
    const Finished finished = run({"sh", "-c",
                                   "echo backtrace | " + shell_words(branchfuzz_command(
                                                             {"debug", "-i", "input"}, planted()))},
                                  folder_.path());
    EXPECT_EQ(finished.status, 0) << finished.err;
    EXPECT_THAT(finished.out, ContainsRegex("#0 [^\n]*use_c"));
    EXPECT_THAT(finished.err, HasSubstr("division by zero"));
}

TEST_F(Debugger, AHangAndAMemoryErrorStopWhereTheyAre) {
    const Words program{test_program("patched_named_2")};
    EXPECT_THAT(answers_in(debug("h", program, "reverse-stepi\n" + where_, {"-t", "100"})),
                ElementsAre("handle 100"));
    EXPECT_THAT(
        answers_in(debug("m", {test_program("patched_named_1")}, where_, {"--check-addresses"})),
        ElementsAre("fix 100"));
}

}  // namespace
}  // namespace branchfuzz::testing
