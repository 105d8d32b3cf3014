#include "engine/cli/target_options.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "engine/cli/tracer_choice.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/sources/target_checks.h"

namespace branchfuzz {
namespace {

Mode mode_named(const std::string& name) {
    using enum Mode;
    for (const Mode mode : {automatic, snapshot, fork, exec, persistent}) {
        if (name.empty() || name == name_of(mode)) return mode;
    }
    throw Error(
        "this branchfuzz has no mode named '{}'.\nUse auto, snapshot, fork, exec or persistent.",
        printable(name));
}

void check_mode(const Target& target) {
    const TargetSpec& spec = target.spec;
    if (spec.mode == Mode::persistent && !spec.is_harness)
        throw Error("--mode persistent calls a harness again and again.\nName one with --harness.");
    if (spec.mode == Mode::snapshot &&
        (target.source == LocalSource::pt || target.source == LocalSource::bts)) {
        throw Error(
            "only the translator takes snapshots, and the tracer {} runs the untouched program.\n"
            "Use --tracer soft, or another mode.",
            name_of(target.source));
    }
    if (spec.is_harness && (!spec.input_file.empty() || !spec.extension.empty()))
        throw Error("a harness gets its input in memory.\nLeave out -f and -e.");
}

std::uint64_t memory_limit(const std::string& text) {
    if (text.empty() || text == "none" || text == "0") return 0;
    return parse_size("-m", text, 1U << 20, std::uint64_t{1} << 47);
}

void check(const TargetSpec& spec) {
    for (const std::string& entry : spec.environment) {
        if (entry.find('=') == std::string::npos || entry.starts_with('=')) {
            throw Error("--env takes NAME=VALUE, not '{}'.", printable(entry));
        }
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

/// Runs overwrite the file that -f names, so what the user had there is copied first.
void keep_original(const TargetSpec& spec, const fs::path& inputs) {
    const fs::path path = spec.shared_input_path();
    struct stat status{};
    if (!spec.shares_input_path() || stat(path.c_str(), &status) != 0) return;
    if (!S_ISREG(status.st_mode) || status.st_size == 0 || status.st_mtime == abi::kInputDate)
        return;

    const fs::path inside = inputs.empty() ? ".." : fs::relative(path, inputs);
    if (!inside.empty() && *inside.begin() != "..") {
        throw Error("-f would overwrite {}, which is one of the inputs.\nGive -f another path.",
                    shown(path));
    }
    fs::path copy = path.native() + ".original";
    for (int number = 2; fs::exists(copy); ++number)
        copy = fmt::format("{}.original{}", path.native(), number);
    write_all(open_for_writing(copy, O_EXCL).get(), read_file(path), copy);
    chmod(copy.c_str(), status.st_mode & ACCESSPERMS);
    note(fmt::format("runs overwrite {}; what it held is now in {}", shown(path), shown(copy)));
}

/// The file starts empty, and every run adds to it.
std::string output_file(const std::string& path) {
    if (path.empty()) return path;
    open_for_writing(path, O_TRUNC);
    return fs::absolute(path);
}

std::string long_name(const std::string& names) {
    return names.substr(names.find("--"));
}

}  // namespace

/// The options that a campaign records.
template <typename Self, typename Visit>
void TargetOptions::for_each_option(Self& self, Visit visit) {
    visit("--tracer", "NAME", self.tracer_, "auto, pt, bts, soft or soft-pt");
    visit("--mode", "NAME", self.mode_, "auto, snapshot, fork, exec or persistent");
    visit("--agent", "COMMAND", self.agent_,
          "Run on Windows through this command; the tracers are bts, step and hooks");
    visit("--harness", "LIBRARY", self.harness_,
          "In place of a program: a library with LLVMFuzzerTestOneInput");
    visit("--guard-heap", "", self.guard_heap_,
          "Make heap overruns and use after free crash at once");
    visit("--module", "NAME", self.modules_,
          "Cover only this file name, prefix or glob; repeatable");
    visit("-t,--timeout", "MS", self.timeout_, "Milliseconds a run may take; with a +, a ceiling");
    visit("-m,--memory", "MB", self.memory_, "Megabytes of address space a process may have");
    visit("-f,--file", "FILE", self.input_file_, "The path at which the program expects its input");
    visit("-e,--extension", "EXT", self.extension_, "The extension that the input's name needs");
    visit("--env", "NAME=VALUE", self.environment_, "Set a variable for the program; repeatable");
    visit("--cwd", "DIR", self.working_folder_, "Run there, and not in a private folder");
    visit("--allow-write", "PATH", self.writable_paths_, "Let the program write there; repeatable");
    visit("--allow-network", "", self.allow_network_, "Let the program reach the network");
    visit("--no-sandbox", "", self.no_sandbox_, "Do not contain the program");
    visit("--no-repeatable", "", self.no_repeatable_, "Give it real clocks, randomness and ASLR");
}

void TargetOptions::add_to(OptionParser& parser) {
    parser.begin_group("Target");
    parser.expect_program();
    for_each_option(
        *this, [&]<typename T>(const char* names, const char* kind, T& value, const char* help) {
            if constexpr (std::is_same_v<T, bool>) {
                parser.add_flag(names, value, help);
            } else if constexpr (std::is_same_v<T, Words>) {
                parser.add_list(names, kind, value, help);
            } else {
                parser.add_value(names, kind, value, help);
            }
        });
    parser.add_value("--stdout", "FILE", stdout_file_, "Keep the program's standard output");
    parser.add_value("--stderr", "FILE", stderr_file_, "Keep the program's standard error");
}

Words TargetOptions::to_words() const {
    Words words;
    for_each_option(*this,
                    [&]<typename T>(const char* names, const char*, const T& value, const char*) {
                        if constexpr (std::is_same_v<T, bool>) {
                            if (value) words.push_back(long_name(names));
                        } else if constexpr (std::is_same_v<T, Words>) {
                            for (const std::string& each : value)
                                words.push_back(long_name(names) + '=' + each);
                        } else if (!value.empty()) {
                            words.push_back(long_name(names) + '=' + value);
                        }
                    });
    return words;
}

Target TargetOptions::resolve(const Words& command, const fs::path& inputs) const {
    if (has_harness() && !command.empty() && command != Words{harness_})
        throw Error("--harness names the target, so no program may follow --.\nGive one of them.");
    if (has_harness()) return to_target(fs::current_path(), {harness_}, inputs);
    if (!command.empty()) return to_target(fs::current_path(), command, inputs);
    const std::optional<fs::path> instance = find_instance(inputs);
    if (!instance) {
        throw Error(
            "no program is named, and {} is in no campaign that records one.\n"
            "End the command with -- PROGRAM [ARG...].",
            shown(inputs));
    }
    const CampaignRecord record = read_campaign_record(*instance);
    if (record.command.empty())
        throw Error("{} records no program.\nName one after --.", shown(*instance));

    TargetOptions merged;
    merged.stdout_file_ = stdout_file_;
    merged.stderr_file_ = stderr_file_;
    OptionParser parser("", "", "");
    merged.add_to(parser);
    Words words = record.target_options;
    std::ranges::move(to_words(), std::back_inserter(words));
    parser.parse(words);
    if (!modules_.empty()) merged.modules_ = modules_;

    words = merged.to_words();
    words.emplace_back("--");
    words.insert(words.end(), record.command.begin(), record.command.end());
    note(fmt::format("using the campaign's target, from {}: {}", shown(record.folder),
                     shell_words(words)));
    return merged.to_target(record.folder, record.command, inputs);
}

Target TargetOptions::to_target(const fs::path& folder, const Words& command,
                                const fs::path& inputs) const {
    Target target;
    target.record = {folder, to_words(), command};

    if (!timeout_.empty()) target.timeout = parse_timeout(timeout_);
    target.spec = {.command = command,
                   .base_folder = folder,
                   .mode = mode_named(mode_),
                   .guard_heap = guard_heap_,
                   .modules = modules_,
                   .memory_limit = memory_limit(memory_),
                   .input_file = input_file_,
                   .extension = extension_,
                   .environment = environment_,
                   .working_folder = working_folder_,
                   .writable_paths = writable_paths_,
                   .allow_network = allow_network_,
                   .sandbox = !no_sandbox_,
                   .repeatable = !no_repeatable_,
                   .stdout_file = output_file(stdout_file_),
                   .stderr_file = output_file(stderr_file_)};
    check(target.spec);
    if (std::optional<AgentSpec> remote = agent(folder)) {
        remote->is_harness = has_harness();
        if (has_harness() && target.spec.mode == Mode::persistent)
            target.spec.mode = Mode::automatic;
        if (guard_heap_)
            throw Error(
                "--guard-heap is for Linux programs.\nOn Windows, use the page heap of gflags.");
        target.agent = prepare_agent(std::move(*remote), target.spec);
        return target;
    }
    target.spec.is_harness = has_harness();
    prepare_target(target.spec);
    // Only the translator has snapshots.
    const bool is_free = tracer_.empty() || tracer_ == "auto";
    const TracerChoice choice =
        choose_tracer(is_free && target.spec.mode == Mode::snapshot ? "soft" : tracer_);
    target.source = choice.source;
    target.source_reason = choice.reason;
    check_mode(target);
    keep_original(target.spec, inputs);
    return target;
}

std::optional<AgentSpec> TargetOptions::agent(const fs::path& folder) const {
    return agent_.empty() ? std::nullopt : std::optional(agent_named(agent_, folder, tracer_));
}

}  // namespace branchfuzz
