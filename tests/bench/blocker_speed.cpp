/// How the time of `cov` grows with the functions of a program.
#include <fmt/core.h>

#include <random>

#include "tests/bench/bench.h"

namespace branchfuzz::testing {
namespace {

/// Gives the odd functions that function `number` calls, of `count`.
using Callees = std::function<std::vector<int>(int number, int count)>;

/// Its even functions run. Each function has a branch that is never taken, to calls of odd ones.
std::string build_program(const TempFolder& folder, int count, const Callees& callees) {
    std::string source =
        ".globl main\n.type main,@function\nmain: push %rbx\nxor %ebx,%ebx\ncall getchar\n";
    for (int number = 0; number < count; number += 2) source += fmt::format("call f{}\n", number);
    source += "pop %rbx\nxor %eax,%eax\nret\n";
    for (int number = 0; number < count; ++number) {
        source += fmt::format(".type f{0},@function\nf{0}: cmp $999,%ebx\njne 1f\n", number);
        for (const int callee : callees(number, count)) source += fmt::format("call f{}\n", callee);
        source += "1: ret\n";
    }
    folder.write("program.s", source + ".section .note.GNU-stack,\"\",@progbits\n");
    std::string program = folder / std::to_string(count);
    run_or_throw({"cc", folder / "program.s", "-o", program});
    return program;
}

}  // namespace

void bench_blockers() {
    std::mt19937 random(1);
    const auto next_odd = [](int number) { return number + 1 + (number % 2); };
    const std::vector<std::pair<std::string, Callees>> shapes{
        {"a cycle", [&](int number, int count) { return std::vector{next_odd(number) % count}; }},
        {"a chain",
         [&](int number, int count) {
             return std::vector(next_odd(number) < count ? 1 : 0, next_odd(number));
         }},
        {"at random", [&](int number, int count) {
             std::vector<int> callees(next_odd(number) < count ? 3 : 0);
             for (int& callee : callees)
                 callee =
                     static_cast<int>(next_odd(number) + (random() % (count - next_odd(number)))) |
                     1;
             return callees;
         }}};
    fmt::print("blockers: cov on 60,000 functions, against 6,000\n");
    for (const auto& [name, callees] : shapes) {
        const TempFolder folder;
        folder.write("input", "a");
        const auto milliseconds_of = [&](const std::string& program) {
            return [&folder, program] {
                return 1000 * seconds_of([&] {
                           run_or_throw(branchfuzz_command(
                               {"cov", "-j1", "--run-again", "-i", folder / "input"}, {program}));
                       });
            };
        };
        compare(name, "ms", 5, milliseconds_of(build_program(folder, 60'000, callees)),
                milliseconds_of(build_program(folder, 6'000, callees)));
    }
}

}  // namespace branchfuzz::testing
