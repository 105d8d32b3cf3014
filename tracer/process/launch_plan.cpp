#include "tracer/process/launch_plan.h"

#include <algorithm>
#include <map>

#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/base/hash.h"
#include "tracer/base/shared_memory.h"
#include "tracer/base/spawn.h"

namespace branchfuzz {
namespace {

const std::string kScratch(abi::kScratchMarker);

void require_fit(bool fits) {
    if (!fits)
        throw Error("the target's command, paths or environment are too long.\nShorten them.");
}

bool is_present(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
}

/// Keeps the user's relative paths working although the target runs in a folder of its own. A word
/// that merely looks like a path must not change, so the folder gets a link to what it names; only
/// a path that no link can serve is made absolute.
class RelativePaths {
public:
    RelativePaths(const TargetSpec& spec, fs::path input) : spec_(spec), input_(std::move(input)) {}

    /// `word` may be a path, `NAME=PATH`, `-XPATH` or `@PATH`, and PATH a list with colons.
    std::string adapt(const std::string& word) {
        if (!spec_.working_folder.empty()) return word;
        std::size_t start = word.find('=') + 1;
        if (start == 0 && word.starts_with('@')) start = 1;
        if (start == 0 && word.starts_with('-')) start = std::min<std::size_t>(2, word.size());
        std::string adapted = word.substr(0, start);
        for (std::size_t colon = 0; (colon = word.find(':', start)) != std::string::npos;) {
            adapted += adapt_path(word.substr(start, colon - start), start != 0) + ':';
            start = colon + 1;
        }
        return adapted + adapt_path(word.substr(start), start != 0);
    }

    [[nodiscard]] const std::map<std::string, fs::path>& links() const { return links_; }

private:
    std::string adapt_path(const std::string& text, bool is_value) {
        const fs::path path = fs::path(text).lexically_normal();
        if (path.empty() || path.is_absolute() || path == input_) return text;
        const fs::path first = *path.begin();
        if (!is_present(spec_.resolve(first))) return text;
        // A lone dot is as often a pattern or a filter as a folder.
        if (first == "." && !is_value) return text;
        if (first == "." || first == ".." || first == *input_.begin()) {
            return is_present(spec_.resolve(path)) ? spec_.resolve(path).native() : text;
        }
        links_[first] = spec_.resolve(first);
        return text;
    }

    const TargetSpec& spec_;
    fs::path input_;
    std::map<std::string, fs::path> links_;
};

/// Puts `value` first in the list that the variable holds.
void prepend(std::vector<std::string>& environment, const std::string& name, std::string value) {
    for (const std::string& entry : environment) {
        if (entry.starts_with(name + '=') && entry.size() > name.size() + 1)
            value += ':' + entry.substr(name.size() + 1);
    }
    set_variable(environment, name + '=' + value);
}

void preload(std::vector<std::string>& environment, const fs::path& library) {
    if (library.native().find_first_of(":;") != std::string::npos) {
        throw Error(
            "the loader cannot preload {}.\nMove branchfuzz to a path with no : or ; in it.",
            shown(library));
    }
    // LD_PRELOAD is split at spaces too, and the search path is not.
    const bool has_space = library.native().find(' ') != std::string::npos;
    if (has_space) prepend(environment, "LD_LIBRARY_PATH", library.parent_path());
    prepend(environment, "LD_PRELOAD", has_space ? library.filename() : library);
}

/// A later option wins. The user's own come after ours, but the leak checker stays off: under
/// ptrace it fails, and aborts as if it had found something.
void set_sanitizer_options(const TargetSpec& spec, Environment& environment) {
    for (const std::string name :
         {"ASAN_OPTIONS", "LSAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
        const char* own = spec.variable(name);
        // AddressSanitizer reads these after its own, so they must undo none of the user's.
        const char* ours =
            name == "LSAN_OPTIONS" ? "" : "abort_on_error=1:halt_on_error=1:symbolize=0:";
        set_variable(environment,
                     fmt::format("{}={}{}{}detect_leaks=0", name, ours, own != nullptr ? own : "",
                                 own != nullptr ? ":" : ""));
    }
}

Environment environment_of(const TargetSpec& spec, bool bind_now, RelativePaths& paths) {
    Environment environment = spec.inherits_environment
                                  ? whole_environment()
                                  : Environment{"HOME=" + std::string(abi::kHomeMarker)};
    for (const std::string& entry : spec.base_environment) {
        const bool lists_libraries =
            name_in(entry) == "LD_LIBRARY_PATH" || name_in(entry) == "LD_PRELOAD";
        set_variable(environment, lists_libraries ? paths.adapt(entry) : entry);
    }
    const bool own_folder = spec.working_folder.empty();
    set_variable(environment,
                 "PWD=" + (own_folder ? kScratch : spec.resolve(spec.working_folder).native()));
    if (spec.sandbox && spec.variable("TMPDIR") != nullptr)
        set_variable(environment, "TMPDIR=" + kScratch);
    if (bind_now) set_variable(environment, "LD_BIND_NOW=1");
    for (const std::string& entry : spec.environment) {
        if (entry != name_in(entry)) set_variable(environment, paths.adapt(entry));
    }
    set_sanitizer_options(spec, environment);
    if (spec.guard_heap) preload(environment, helper_path("branchfuzz-guard.so"));
    return environment;
}

template <typename List>
void fill(List& list, const std::vector<std::string>& strings) {
    list.clear();
    for (const std::string& text : strings) require_fit(list.add(text));
}

std::vector<std::string> writable_paths_of(const TargetSpec& spec) {
    std::vector<std::string> paths;
    for (const std::string& path : spec.writable_paths) {
        std::error_code error;
        paths.push_back(fs::canonical(spec.resolve(path), error));
        if (error) {
            throw Error("cannot allow writing to {}: {}.\nCreate it first.", shown(path),
                        error.message());
        }
    }
    return paths;
}

std::int64_t start_date(const TargetSpec& spec) {
    constexpr std::int64_t kFirst = 1'000'000'000;
    constexpr std::int64_t kLast = 3'000'000'000;
    const char* const pinned = spec.variable("BRANCHFUZZ_DATE");
    if (pinned == nullptr) return std::clamp(spec.date, kFirst, kLast);
    char* end = nullptr;
    const std::int64_t date = std::strtoll(pinned, &end, 10);
    if (*end != '\0' || date < kFirst || date > kLast) {
        throw Error(
            "BRANCHFUZZ_DATE is not a date from 2002 to 2064.\nGive what `date +%s` prints.");
    }
    return date;
}

std::string stdin_path_of(const TargetSpec& spec) {
    std::error_code ignored;
    return spec.stdin_file.empty() ? fs::path()
                                   : fs::weakly_canonical(spec.resolve(spec.stdin_file), ignored);
}

void plan_launchers(const Launchers& launchers, abi::Reuse reuse, abi::Settings& settings) {
    fill(settings.launchers, launchers.paths);
    require_fit(settings.followed_program.assign(
        reuse == abi::Reuse::snapshot ? launchers.followed_program : ""));
    settings.followed_after = launchers.followed_after;
}

void plan_function(const FunctionSpec& spec, std::size_t largest_input,
                   abi::FunctionSettings& function) {
    require_fit(spec.lead_in.size() <= function.lead_in.size());
    function.is_on = spec.is_given();
    function.has_until = !spec.until.empty();
    function.only_reaches = spec.only_reaches;
    function.data = spec.data;
    function.size = spec.size;
    function.largest_input = largest_input;
    function.lead_in_size = static_cast<std::uint32_t>(spec.lead_in.size());
    std::ranges::copy(spec.lead_in, function.lead_in.begin());
}

bool mentions_shm(const abi::Channel& channel) {
    bool found = false;
    const auto look = [&](std::string_view text) {
        found = found || text.find("/dev/shm") != std::string_view::npos;
    };
    const abi::Launch& launch = channel.launch;
    for (const char* text : launch.arguments) look(text);
    for (const char* text : launch.environment) look(text);
    for (const char* text : launch.writable_paths) look(text);
    for (const char* text : channel.settings.scratch_links) look(text);
    look(launch.input_path.view());
    look(launch.stdin_path.view());
    look(channel.settings.endpoint.name.view());
    look(channel.settings.runtime_path.view());
    std::error_code ignored;
    look(fs::canonical(launch.program.view(), ignored).native());
    return found;
}

}  // namespace

void plan_launch(const TargetSpec& spec, const LaunchChoices& choices, abi::Channel& channel) {
    abi::Launch& launch = channel.launch;
    abi::Settings& settings = channel.settings;
    const fs::path input_name = spec.input_path();
    const std::string input =
        input_name.is_absolute() ? input_name.native() : kScratch + '/' + input_name.native();

    RelativePaths paths(spec, input_name);
    std::vector<std::string> arguments;
    for (const std::string& argument : spec.command) {
        const bool is_name = arguments.empty() && argument.find('/') == std::string::npos;
        arguments.push_back(is_name ? argument : with_input(paths.adapt(argument), input));
    }
    settings.reuse = choices.reuse;
    settings.endpoint = spec.endpoint;
    settings.may_nest = spec.endpoint && spec.variable("BRANCHFUZZ_ONE_SNAPSHOT") == nullptr;
    const Feed::Command command =
        spec.feed->plan({spec.program(), std::move(arguments)}, choices.largest_input, settings);
    fill(launch.arguments, command.arguments);
    fill(launch.environment, environment_of(spec, choices.bind_now, paths));
    fill(launch.writable_paths, writable_paths_of(spec));
    fill(settings.module_patterns, spec.modules);
    settings.scratch_links.clear();
    for (const auto& [name, target] : paths.links()) {
        require_fit(settings.scratch_links.add(name) &&
                    settings.scratch_links.add(target.native()));
    }

    const std::string folder =
        spec.working_folder.empty() ? kScratch : spec.resolve(spec.working_folder).native();
    require_fit(launch.program.assign(command.program.native()) &&
                launch.input_path.assign(input) && launch.working_folder.assign(folder) &&
                settings.runtime_path.assign(helper_path("branchfuzz-runtime").native()));
    require_fit(launch.stdin_path.assign(stdin_path_of(spec)));
    launch.sandbox = spec.sandbox;
    launch.must_contain = spec.must_contain;
    launch.allow_network = spec.allow_network;
    launch.may_replace_shm = !mentions_shm(channel);
    settings.repeatable = spec.repeatable;
    settings.start_date = start_date(spec);
    static const std::int64_t kLaunchTime = abi::now(CLOCK_REALTIME_COARSE);
    settings.launch_time = kLaunchTime;
    for (const std::uint32_t status : spec.crash_statuses)
        settings.is_crash_status.at(status) = true;
    settings.memory_limit = spec.memory_limit;
    settings.input_on_stdin = spec.has_input_on_stdin();
    settings.threading =
        spec.threading == Threading::turns ? abi::Threading::turns : abi::Threading::real;
    settings.surveys = spec.surveys;
    settings.finds_functions = spec.finds_functions;
    settings.checks = spec.checks;
    plan_function(spec.function, choices.largest_input, settings.function);
    plan_launchers(spec.launchers, choices.reuse, settings);
}

std::uint64_t hash_of_launch(const TargetSpec& spec, std::size_t largest_input) {
    // The segment starts as zeroes, so padding and unused room add nothing that varies.
    const SharedMemory memory(sizeof(abi::Channel));
    abi::Channel& channel = *static_cast<abi::Channel*>(memory.data());
    plan_launch(spec, {.reuse = abi::Reuse::snapshot, .largest_input = largest_input}, channel);
    channel.settings.launch_time = 0;
    // This one was copied with its padding.
    std::ranges::fill(std::as_writable_bytes(std::span(&channel.settings.endpoint, 1)),
                      std::byte{});
    return XXH3_64bits_withSeed(&channel.launch, sizeof channel.launch,
                                XXH3_64bits(&channel.settings, sizeof channel.settings));
}

}  // namespace branchfuzz
