#include <nlohmann/json.hpp>

#include "engine/cli/target_options.h"
#include "engine/cli/verbs.h"
#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;

/// Whether a run gave any edge.
struct EdgeCheck final : TraceSink {
    [[nodiscard]] Wants wants() const override { return {.start_up = true}; }

    bool on_run_end(std::size_t /*index*/, const Outcome& ended, const EdgeCounts& run) override {
        outcome = ended;
        edges = run.counts.size() - std::ranges::count(run.counts, 0);
        return true;
    }

    Outcome outcome;
    std::size_t edges = 0;
};

Json verdict(bool available, const std::string& reason) {
    return {{"available", available}, {"reason", reason}};
}

Json hardware_verdict(const std::string& pmu) {
    const bool present = fs::exists("/sys/bus/event_source/devices/" + pmu);
    return verdict(
        false, fmt::format("this branchfuzz has no hardware tracer, and the kernel offers {} {}",
                           present ? "an" : "no", pmu));
}

/// Runs the target once, on one byte. Fills in `description` if the target starts.
Json try_source(LocalSource source, const Target& target,
                std::optional<Tracer::Description>& description) {
    try {
        ModuleSet modules;
        const auto tracer = make_local_tracer(source, target.spec, modules);
        if (const Tracer::Description started = tracer->describe(); !description)
            description = started;
        EdgeCheck check;
        const ByteView input = as_bytes("0");
        tracer->run({&input, 1}, target.timeout ? target.timeout->limit : std::chrono::seconds(10),
                    check);

        std::string reason =
            fmt::format("{} {}", shown(target.spec.program()), describe(check.outcome));
        if (source == LocalSource::native) return verdict(true, reason);
        if (check.outcome.kind == Outcome::Kind::refused)
            return verdict(false, check.outcome.refusal);
        return verdict(true, fmt::format("{}, after {} edges", reason, check.edges));
    } catch (const Error& error) {
        return verdict(false, error.what());
    }
}

Json examine(const Target& target) {
    std::optional<Tracer::Description> started;
    Json report;
    report["tracers"] = {{"pt", hardware_verdict("intel_pt")},
                         {"bts", hardware_verdict("intel_bts")},
                         {"soft", try_source(LocalSource::soft, target, started)},
                         {"soft-pt", try_source(LocalSource::soft_pt, target, started)}};
    report["confirmation"] = try_source(LocalSource::native, target, started);
    if (started) {
        report["mode"] = {{"name", started->mode}, {"reason", started->mode_reason}};
        const Containment& containment = started->containment;
        report["containment"] = {{"files", containment.files},
                                 {"network", containment.network},
                                 {"signals", containment.signals},
                                 {"summary", describe(containment)}};
    }
    return report;
}

void print_text(const Json& report) {
    const auto print_verdict = [](const std::string& name, const Json& entry) {
        auto reason = entry["reason"].get<std::string>();
        std::ranges::replace(reason, '\n', ' ');
        fmt::print("{:<14}{:<5}{}\n", name, entry["available"].get<bool>() ? "yes" : "no",
                   printable(reason));
    };
    for (const auto& [name, entry] : report["tracers"].items()) print_verdict(name, entry);
    print_verdict("confirmation", report["confirmation"]);
    if (!report.contains("mode")) return;
    const auto reason = report["mode"]["reason"].get<std::string>();
    fmt::print("{:<14}{}{}\n", "mode", report["mode"]["name"].get<std::string>(),
               reason.empty() ? "" : ", because " + reason);
    fmt::print("{:<14}the target {}\n", "containment",
               report["containment"]["summary"].get<std::string>());
}

}  // namespace

int doctor_verb(const Arguments& arguments) {
    OptionParser parser(
        "doctor",
        "Says which tracers and what containment work here, by running a program: the "
        "one given, or `true`.",
        "branchfuzz doctor -- readelf -a @@");
    std::string format = "text";
    TargetOptions target_options;
    parser.add_value("--format", "NAME", format, "text or json");
    target_options.add_to(parser);
    if (!parser.parse(arguments.options)) return kExitDone;
    check_format(format, {"text", "json"});

    const Json report = examine(target_options.resolve(
        arguments.command.empty() ? Words{"/bin/true"} : arguments.command, {}));
    if (format == "json") {
        fmt::print("{}\n", report.dump(2, ' ', true, Json::error_handler_t::replace));
    } else {
        print_text(report);
    }
    return kExitDone;
}

}  // namespace branchfuzz
