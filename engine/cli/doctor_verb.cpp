#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "engine/cli/agent_doctor.h"
#include "engine/cli/outputs.h"
#include "engine/cli/target_trial.h"
#include "engine/cli/verbs.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/base/text.h"
#include "tracer/sources/hardware/self_test.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;

Json availability(bool available, const std::string& reason) {
    return {{"available", available}, {"reason", reason}};
}

/// Runs the target once under `source`.
Json try_source(LocalSource source, Target target, ByteView input) {
    if (source == LocalSource::pt || source == LocalSource::bts) {
        if (const auto problem = find_tracer_problem(source)) return availability(false, *problem);
    }
    target.source = source;
    try {
        const TargetTrial trial = try_target(target, input, 1);
        if (trial.outcome.kind == Outcome::Kind::refused)
            return availability(false, trial.outcome.refusal);
        std::string reason =
            fmt::format("{} {}", shown(target.spec.program()), describe(trial.outcome));
        if (source != LocalSource::native) reason += fmt::format(", after {} edges", trial.edges);
        return availability(true, reason);
    } catch (const OwnFault&) {
        throw;
    } catch (const Error& error) {
        return availability(false, error.what());
    }
}

Json describe_target(const Target& target, const TargetTrial& trial) {
    return {{"tracer", trial.description.name()},
            {"covered", trial.covered},
            {"not_covered", trial.not_covered},
            {"reads_input", trial.outcome.input_touched},
            {"advice", trial.outcome.input_touched ? "" : target.ignored_input_message()},
            {"runs", trial.runs},
            {"runs_per_second", std::round(trial.runs_per_second)},
            {"edges", trial.edges},
            {"stable_edges", trial.stable_edges}};
}

Json examine(Target target, ByteView input, bool is_users) {
    using enum LocalSource;
    Json report;
    for (const LocalSource source : {pt, bts, soft, soft_pt})
        report["tracers"][name_of(source)] = try_source(source, target, input);
    report["confirmation"] = try_source(native, target, input);
    const bool is_traceable = report["tracers"][name_of(target.source)]["available"];
    if (!is_traceable && !report["confirmation"]["available"]) return report;

    if (!is_traceable) target.source = native;
    const TargetTrial trial = try_target(target, input, is_users ? SIZE_MAX : 1);
    report["mode"] = {{"name", name_of(trial.description.mode)},
                      {"reason", trial.description.mode_reason}};
    const Containment& containment = trial.description.containment;
    report["containment"] = {{"files", containment.files},
                             {"network", containment.network},
                             {"signals", containment.signals},
                             {"summary", describe(containment)}};
    if (is_users && is_traceable) report["target"] = describe_target(target, trial);
    return report;
}

Json to_json(const AgentReport& found) {
    Json report;
    for (const auto& [name, is_good, reason] : found.tracers)
        report["tracers"][name] = availability(is_good, reason);
    for (const auto& [name, is_good, reason] : found.self_test)
        report["self_test"][name] = {{"passed", is_good}, {"reason", reason}};
    return report;
}

void print_line(const std::string& label, std::string text) {
    std::ranges::replace(text, '\n', ' ');
    fmt::print("{:<14}{}\n", label, printable(text));
}

void print_target(const Json& target) {
    const auto names = [](const Json& list) {
        return list.empty() ? "nothing" : fmt::format("{}", fmt::join(list.get<Words>(), ", "));
    };
    const auto edges = target["edges"].get<double>();
    print_line("covered", names(target["covered"]));
    print_line("not covered", names(target["not_covered"]));
    print_line("input", target["reads_input"] ? "is read" : target["advice"].get<std::string>());
    print_line("stability",
               fmt::format("{:.1f}% of {} edges are taken equally often in {} runs",
                           edges == 0 ? 100 : 100 * target["stable_edges"].get<double>() / edges,
                           edges, target["runs"].get<std::size_t>()));
    print_line("speed", fmt::format("{} runs a second on one core, under {}",
                                    target["runs_per_second"].get<double>(),
                                    target["tracer"].get<std::string>()));
}

void print_text(const Json& report) {
    const auto print_availability = [](const std::string& name, const Json& entry) {
        print_line(name,
                   (entry["available"] ? "yes  " : "no   ") + entry["reason"].get<std::string>());
    };
    for (const auto& [name, entry] : report["tracers"].items()) print_availability(name, entry);
    if (report.contains("self_test")) {
        fmt::print("\nThe self-test of bts:\n");
        for (const auto& [name, stage] : report["self_test"].items())
            print_availability(name, availability(stage["passed"], stage["reason"]));
        return;
    }
    print_availability("confirmation", report["confirmation"]);
    if (!report.contains("mode")) return;
    const auto reason = report["mode"]["reason"].get<std::string>();
    print_line("mode", report["mode"]["name"].get<std::string>() +
                           (reason.empty() ? "" : ", because " + reason));
    print_line("containment", "the target " + report["containment"]["summary"].get<std::string>());
    if (report.contains("target")) print_target(report["target"]);
}

}  // namespace

int doctor_verb(const Arguments& arguments) {
    OptionParser parser(
        "doctor",
        "Says which tracers and what containment work here, by running a program: the "
        "one given, or `true`.",
        "branchfuzz doctor -- readelf -a @@");
    std::string format = "text";
    std::string input;
    TargetOptions target_options;
    parser.add_value("--format", "NAME", format, "text or json");
    parser.add_value("-i,--input", "FILE", input, "An input for the program; by default one byte");
    target_options.add_to(parser);
    if (!parser.parse(arguments.options)) return kExitDone;
    check_format(format, {"text", "json"});

    const bool is_users = target_options.names_program(arguments.command);
    std::vector<InputFile> files;
    if (!input.empty()) files.push_back({input, read_file(input).size()});
    const Bytes bytes = input.empty() ? Bytes{'0'} : read_crash_input(files.front());
    const auto target = [&] {
        Target resolved =
            target_options.resolve(is_users ? arguments.command : Words{"/bin/true"}, {});
        OutputCheck check;
        check.add_target(resolved);
        check.keep(files);
        open_streams(resolved);
        try {
            settle_target(resolved, files);
        } catch (const OwnFault&) {
            throw;
        } catch (const Error&) {
            // The report says why the target does not start.
            resolved.is_tracer_open = false;
        }
        return resolved;
    };
    const std::optional<AgentSpec> agent = target_options.agent();
    const Json report = agent
                            ? to_json(examine_agent(
                                  *agent, is_users ? std::optional(target()) : std::nullopt, bytes))
                            : examine(target(), bytes, is_users);
    if (format == "json") {
        fmt::print("{}\n", report.dump(2, ' ', true, Json::error_handler_t::replace));
    } else {
        print_text(report);
    }
    return kExitDone;
}

}  // namespace branchfuzz
