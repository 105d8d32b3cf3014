#include <fmt/format.h>

#include "engine/cli/diagnosis.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

void print_line(const std::string& label, std::string text) {
    std::ranges::replace(text, '\n', ' ');
    fmt::print("{:<14}{}\n", label, printable(text));
}

void print_availability(const std::string& name, bool available, const Diagnosis& reason) {
    print_line(name, (available ? "yes  " : "no   ") + reason.get<std::string>());
}

void print_costs(const Diagnosis& costs) {
    constexpr std::size_t kMostShown = 5;
    double total = 0;
    for (const Diagnosis& cost : costs) total += cost["microseconds"].get<double>();
    for (std::size_t i = 0; i < std::min(costs.size(), kMostShown); ++i) {
        const Diagnosis& cost = costs[i];
        const auto time = cost["microseconds"].get<double>();
        if (time < total / 100) break;
        std::string text = fmt::format("{:3.0f}%  {:.1f} us a run in {}", 100 * time / total, time,
                                       cost["name"].get<std::string>());
        if (const auto unit = cost["unit"].get<std::string>(); !unit.empty())
            text += fmt::format(" ({}: {:.0f})", unit, cost["count"].get<double>());
        print_line(i == 0 ? "costs" : "", text);
    }
}

void print_functions(const Diagnosis& functions) {
    if (functions.empty()) return;
    fmt::print(
        "\nFunctions that are given the input, with the share of the run's edges below each:\n");
    for (const Diagnosis& function : functions) {
        const auto name = function["name"].get<std::string>();
        fmt::print("{:4.0f}%  {}\n       {} gets {}\n", 100 * function["share"].get<double>(),
                   shell_words(function["options"].get<Words>()),
                   name.empty() ? "it" : printable(name), function["given"].get<std::string>());
        if (function["share"] < 0.02 && function["options"].size() == 6)
            fmt::print(
                "       If it only stores them, add --until with a place after the parsing.\n");
    }
}

void print_target(const Diagnosis& target) {
    const auto names = [](const Diagnosis& list) {
        return list.empty() ? "nothing" : fmt::format("{}", fmt::join(list.get<Words>(), ", "));
    };
    const auto edges = target["edges"].get<double>();
    print_line("covered", names(target["covered"]));
    print_line("not covered", names(target["not_covered"]));
    if (!target["launchers"].empty()) print_line("launchers", names(target["launchers"]));
    if (target["takes_turns"])
        print_line("threads", "take turns; up to one run in five looks for races");
    print_line("input", target["reads_input"] ? "is read" : target["advice"].get<std::string>());
    if (target["is_too_slow"])
        print_line("timeout", "fuzz would call this run a hang, since sleeps count too; give -t");
    print_line("stability",
               fmt::format("{:.1f}% of {} edges are taken equally often in {} runs",
                           edges == 0 ? 100 : 100 * target["stable_edges"].get<double>() / edges,
                           edges, target["runs"].get<std::size_t>()));
    print_line("speed", fmt::format("{} runs a second on one core, under {}",
                                    target["runs_per_second"].get<double>(),
                                    target["tracer"].get<std::string>()));
    print_costs(target["costs"]);
    const Diagnosis& checks = target["memory_checks"];
    print_availability("memory checks", checks["available"], checks["reason"]);
}

}  // namespace

void print_diagnosis(const Diagnosis& report) {
    for (const auto& [name, entry] : report["tracers"].items())
        print_availability(name, entry["available"], entry["reason"]);
    if (report.contains("self_test")) {
        fmt::print("\nThe self-test of bts:\n");
        for (const auto& [name, stage] : report["self_test"].items())
            print_availability(name, stage["passed"], stage["reason"]);
        return;
    }
    const Diagnosis& confirmation = report["confirmation"];
    print_availability("confirmation", confirmation["available"], confirmation["reason"]);
    if (!report.contains("mode")) return;
    print_line("containment", "the target " + report["containment"]["summary"].get<std::string>());
    if (report.contains("target")) print_target(report["target"]);
    const Diagnosis& mode = report["mode"];
    const auto reason = mode["reason"].get<std::string>();
    print_line("mode",
               mode["name"].get<std::string>() + (reason.empty() ? "" : ", because " + reason));
    if (const auto place = mode["snapshot"].get<std::string>(); !place.empty())
        print_line("snapshot", place);
    if (report.contains("target")) print_functions(report["target"]["functions"]);
}

}  // namespace branchfuzz
