#include "engine/cli/target_options.h"

#include "engine/cli/function_options.h"
#include "engine/cli/tracer_choice.h"
#include "engine/store/campaign_folder.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/image/program_check.h"
#include "tracer/process/conversations.h"
#include "tracer/sources/target_checks.h"

namespace branchfuzz {
namespace {

Mode mode_named(const std::string& name) {
    if (const std::optional<Mode> mode = name.empty() ? Mode::automatic : find_mode(name))
        return *mode;
    throw Error(
        "this branchfuzz has no mode named '{}'.\nUse auto, snapshot, fork, exec or persistent.",
        printable(name));
}

Threading threading_named(const std::string& name) {
    if (name.empty() || name == "turns") return Threading::turns;
    if (name == "real") return Threading::real;
    throw Error("--threads takes turns or real, not '{}'.", printable(name));
}

void check_mode(const Target& target) {
    const TargetSpec& spec = target.spec;
    if (spec.mode == Mode::persistent && !spec.feed->can_persist())
        throw Error("--mode persistent calls a harness again and again.\nName one with --harness.");
}

std::uint64_t memory_limit(const std::string& text) {
    if (text.empty() || text == "none" || text == "0") return 0;
    return parse_size("-m", text, 1U << 20, std::uint64_t{1} << 47);
}

void check(const TargetSpec& spec) {
    spec.feed->check(spec);
    for (const std::string& entry : spec.environment) {
        if (name_in(entry).empty())
            throw Error("--env takes NAME or NAME=VALUE, not '{}'.", printable(entry));
    }
    if (std::ranges::count(spec.modules, "") != 0)
        throw Error("--module takes a name, not an empty word.");
    if (spec.extension.find('/') != std::string::npos) {
        throw Error("-e takes an extension such as png, not a path.\nFor a path, use -f.");
    }
    const fs::path name = fs::path(spec.input_file).lexically_normal().filename();
    if (!spec.input_file.empty() && (name.empty() || name == "." || name == "..")) {
        throw Error("-f takes the path of a file, not the folder {}.", shown(spec.input_file));
    }
}

/// A name alone gets its value here, so that no record has that.
Environment with_values(Environment environment, bool is_remote) {
    for (std::string& entry : environment) {
        if (entry != name_in(entry)) continue;
        if (const char* const value = std::getenv(entry.c_str())) {
            entry = fmt::format("{}={}", entry, value);
        } else if (!is_remote && !entry.empty()) {
            warn(fmt::format("--env {} passes nothing on, since it is not set", printable(entry)));
        }
    }
    return environment;
}

TargetSpec spec_of(const TargetPlan& plan) {
    const TargetSettings& given = plan.settings;
    const bool is_remote = !given.agent.empty();
    if (!given.socket.empty() && (is_remote || !given.harness.empty())) {
        throw Error(
            "--socket is for a Linux program, and goes with neither --harness nor --agent.\nLeave "
            "out one.");
    }
    TargetSpec spec{
        .command = plan.record.command,
        .base_folder = plan.record.folder,
        .mode = mode_named(given.mode),
        .feed = &given.feed(),
        .endpoint = given.socket.empty() ? abi::Endpoint{} : parse_endpoint(given.socket),
        .function = function_spec_of(given, plan.record.lead_in),
        .guard_heap = given.guard_heap,
        .checks = given.check_memory      ? abi::Checks::all
                  : given.check_addresses ? abi::Checks::addresses
                                          : abi::Checks::none,
        .known_errors = given.known_errors,
        .modules = given.modules,
        .memory_limit = memory_limit(given.memory),
        .input_file = given.input_file,
        .extension = given.extension,
        .stdin_file = given.stdin_file,
        .threading = threading_named(given.threads),
        .base_environment = plan.record.environment,
        .inherits_environment = given.inherit_environment,
        .environment = with_values(given.environment, is_remote),
        .date = plan.record.date,
        .working_folder = given.working_folder,
        .writable_paths = given.writable_paths,
        .allow_network = given.allow_network,
        .sandbox = !given.no_sandbox,
        .must_contain = plan.must_contain,
        .repeatable = !given.no_repeatable};
    for (const std::string& status : given.crash_statuses)
        spec.crash_statuses.push_back(static_cast<std::uint32_t>(
            parse_number("--crash-status", status, 0, is_remote ? UINT32_MAX : UINT8_MAX)));
    check(spec);
    return spec;
}

TargetRecord record_of(const TargetPlan& plan) {
    TargetRecord record = plan.record;
    record.target_options = plan.settings.to_words();
    record.inherited_names.clear();
    if (!plan.settings.inherit_environment) return record;
    for (const std::string& entry : whole_environment())
        record.inherited_names.emplace_back(name_in(entry));
    std::ranges::sort(record.inherited_names);
    return record;
}

bool is_sanitized_build(const TargetPlan& plan) {
    if (!plan.settings.agent.empty()) return false;
    const fs::path program = program_of(plan);
    return (plan.settings.harness.empty() ? check_program(program) : check_harness(program))
        .replaces_malloc;
}

bool is_among_memory_errors(const fs::path& place) {
    const fs::path path = fs::absolute(place / "").lexically_normal().parent_path();
    return path.filename() == kMemoryErrorsFolder ||
           path.parent_path().filename() == kMemoryErrorsFolder;
}

void settle_heap_checks(TargetPlan& plan, const TargetSettings& typed, const fs::path& place) {
    TargetSettings& settings = plan.settings;
    // The campaign's own check has found it, even if its record is lost.
    if (plan.is_recalled && !settings.check_memory && !settings.guard_heap &&
        is_among_memory_errors(place))
        settings.check_addresses = true;
    for (const auto& [name, option] :
         {std::pair("--guard-heap", &TargetSettings::guard_heap),
          std::pair("--check-memory", &TargetSettings::check_memory),
          std::pair("--check-addresses", &TargetSettings::check_addresses)}) {
        if (!(settings.*option) || typed.*option || !is_sanitized_build(plan)) continue;
        note(fmt::format("the recorded {} is left out, since a sanitizer guards this build's heap",
                         name));
        settings.*option = false;
    }
}

Bytes read_lead_in(const fs::path& path, const TargetSettings& settings) {
    if (settings.data.empty())
        throw Error("--lead-in is for a function that takes --data.\nLeave it out.");
    Bytes lead_in = read_file(path, abi::kLargestLeadIn + 1);
    if (lead_in.empty() || lead_in.size() > abi::kLargestLeadIn)
        throw Error("{} is {}.\nGive --lead-in a short input that the program accepts.",
                    shown(path),
                    lead_in.empty() ? "empty" : "over the limit of 1 MiB for a lead-in");
    return lead_in;
}

void prepare_remote(Target& target, const TargetSettings& given) {
    AgentSpec agent = agent_named(given.agent, target.record.folder, given.tracer);
    if (target.spec.feed->can_persist() && target.spec.mode == Mode::persistent)
        target.spec.mode = Mode::automatic;
    if (given.guard_heap)
        throw Error(
            "--guard-heap is for Linux programs.\nOn Windows, use the page heap of gflags.");
    if (!given.stdin_file.empty() || !given.threads.empty())
        throw Error("--stdin and --threads are for Linux programs.\nLeave them out.");
    if (target.spec.checks != abi::Checks::none)
        throw Error(
            "the memory checker is for Linux programs.\nOn Windows, use the page heap of gflags.");
    target.agent = prepare_agent(std::move(agent), target.spec);
}

void check_input_path(const TargetSpec& spec) {
    if (!spec.shares_input_path()) return;
    const fs::path path = spec.shared_input_path();
    std::error_code ignored;
    if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
        throw Error("-f takes the path of a plain file, and {} is none.\nGive -f another path.",
                    shown(path));
    if (fs::equivalent(path, spec.program(), ignored))
        throw Error("-f names the program, {}.\nGive it the path at which that expects its input.",
                    shown(path));
}

void check_stdin(const TargetSpec& spec) {
    if (spec.stdin_file.empty()) return;
    const fs::path path = spec.resolve(spec.stdin_file);
    std::error_code ignored;
    if (access(path.c_str(), R_OK) != 0)
        throw Error("cannot read {}: {}.\nGive --stdin a file.", shown(path), errno_text());
    if (!fs::is_regular_file(path, ignored)) {
        throw Error(
            "--stdin takes a plain file, which every run can read again, and {} is none.\n"
            "Save what the program is to read in one.",
            shown(path));
    }
    if (spec.shares_input_path() && fs::equivalent(path, spec.shared_input_path(), ignored))
        throw Error("--stdin and -f both name {}.\nGive --stdin a copy.", shown(path));
}

void mention_leak_checker(const TargetSpec& spec) {
    for (const char* name : {"ASAN_OPTIONS", "LSAN_OPTIONS"}) {
        const std::string_view options = spec.variable(name) != nullptr ? spec.variable(name) : "";
        if (options.find("detect_leaks=1") != std::string::npos)
            note(fmt::format(
                "the leak checker stays off despite {}, since it cannot work under a tracer",
                name));
    }
}

void prepare_local(Target& target, const TargetSettings& given) {
    check_input_path(target.spec);
    check_stdin(target.spec);
    check_runnable(target.spec);
    mention_leak_checker(target.spec);
    // Only the translator has snapshots, and checks memory.
    const bool is_checked = target.spec.checks != abi::Checks::none;
    if (is_checked && (given.tracer == "pt" || given.tracer == "bts"))
        throw Error("only the translator checks memory.\nLeave out --tracer, or use --guard-heap.");
    const bool is_free = given.tracer.empty() || given.tracer == "auto";
    target.is_tracer_open = is_free && target.spec.mode != Mode::snapshot && !is_checked;
    if (!is_free) target.source = tracer_named(given.tracer);
    check_mode(target);
}

std::string absolute_or_empty(const std::string& path) {
    return path.empty() ? path : fs::absolute(path).native();
}

}  // namespace

void TargetOptions::add_to(OptionParser& parser) {
    parser.begin_group("Target");
    parser.expect_program();
    typed_.add_to(parser);
    parser.add_value("--lead-in", "FILE", lead_in_file_,
                     "With --data: the input that takes the program to the function");
    parser.add_value("--stdout", "FILE", stdout_file_, "Keep the program's standard output");
    parser.add_value("--stderr", "FILE", stderr_file_, "Keep the program's standard error");
}

Target TargetOptions::resolve(const Words& command, const Recall& recall) const {
    TargetPlan plan = plan_target(typed_, command, recall);
    settle_heap_checks(plan, typed_, recall.place);
    if (!lead_in_file_.empty()) plan.record.lead_in = read_lead_in(lead_in_file_, plan.settings);
    Target target{.spec = spec_of(plan),
                  .record = record_of(plan),
                  .is_recalled = plan.is_recalled,
                  .withheld = plan.withheld};
    if (!plan.settings.timeout.empty()) target.timeout = parse_timeout(plan.settings.timeout);
    if (plan.settings.agent.empty()) {
        prepare_local(target, plan.settings);
    } else {
        prepare_remote(target, plan.settings);
    }
    target.spec.stdout_file = absolute_or_empty(stdout_file_);
    target.spec.stderr_file = absolute_or_empty(stderr_file_);
    return target;
}

std::optional<AgentSpec> TargetOptions::agent() const {
    if (typed_.agent.empty()) return std::nullopt;
    return agent_named(typed_.agent, fs::current_path(), typed_.tracer);
}

}  // namespace branchfuzz
