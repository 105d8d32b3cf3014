#include "engine/cli/outputs.h"

#include <fcntl.h>

#include "engine/mutate/dictionary.h"
#include "engine/store/crash_record.h"
#include "engine/store/instances.h"
#include "engine/store/recorded_target.h"
#include "tracer/base/error.h"
#include "tracer/image/program_check.h"

namespace branchfuzz {
namespace {

[[noreturn]] void fail(std::string_view option, const fs::path& path, std::string_view role) {
    throw Error("{} would overwrite {}, which is {}.\nGive it another path.", option, shown(path),
                role);
}

bool is_in_campaign(const fs::path& path) {
    const fs::path file = fs::weakly_canonical(path);
    for (fs::path folder = file.parent_path(); folder.has_relative_path();
         folder = folder.parent_path()) {
        if (is_instance(folder) && is_part_of_instance(file, folder)) return true;
    }
    return false;
}

/// Such as /dev/stdout, which the shell has opened as the user wants it.
bool is_own_stream(const fs::path& path) {
    return path.parent_path() == "/dev" || path.parent_path() == "/dev/fd";
}

bool is_same_output(const fs::path& first, const fs::path& second) {
    std::error_code ignored;
    if (first.empty() || second.empty() || is_own_stream(first)) return false;
    return fs::exists(first, ignored)
               ? fs::is_regular_file(first, ignored) && fs::equivalent(first, second, ignored)
               : fs::weakly_canonical(fs::absolute(first), ignored) ==
                     fs::weakly_canonical(fs::absolute(second), ignored);
}

}  // namespace

OutputCheck::OutputCheck(const fs::path& output, Holds holds) : output_(output) {
    add("-o", output, holds);
}

void OutputCheck::add(std::string_view option, const fs::path& path, Holds holds) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored)) return;
    existing_.push_back({option, path});
    if (is_in_campaign(path)) fail(option, path, "part of a campaign");
    if (fs::hard_link_count(path, ignored) > 1)
        fail(option, path, "a file with other names too, as a hard link is");
    if (access(path.c_str(), R_OK) != 0) return;
    if (holds != Holds::crash_record && is_crash_record(path)) fail(option, path, "a crash record");
    // Which libraries a program loads is known only once it has run on every input.
    if (holds != Holds::module && starts_as_module(read_file(path, kModuleHeadSize)))
        fail(option, path, "a program or a library");
}

void OutputCheck::add_target(const Target& target) {
    const TargetSpec& spec = target.spec;
    for (const auto& [option, path] :
         {Named{"--stdout", spec.stdout_file}, Named{"--stderr", spec.stderr_file}}) {
        if (is_same_output(path, output_)) fail(option, path, "the file of -o");
        add(option, path, Holds::report);
    }
    if (!target.agent) refuse(spec.program(), "the program");
    if (!spec.stdin_file.empty()) refuse(spec.resolve(spec.stdin_file), "the file of --stdin");
    if (!target.agent && spec.shares_input_path()) {
        input_file_ = spec.shared_input_path();
        refuse(input_file_, "the file of -f");
    }
    for (const Words* words : {&spec.command, &spec.environment, &spec.base_environment})
        keep_named(*words, spec.resolve(spec.working_folder));
}

void OutputCheck::keep_named(const Words& words, const fs::path& folder) const {
    constexpr std::string_view kRole = "named in the program's command";
    for (const std::string& word : words) {
        with_paths_changed(word, [&](const std::string& piece) {
            refuse(folder / piece, kRole);
            if (piece.starts_with('@')) refuse(folder / piece.substr(1), kRole);
            if (piece.starts_with('-') && piece.size() > 2) refuse(folder / piece.substr(2), kRole);
            return piece;
        });
    }
}

void OutputCheck::keep_sources(const CampaignRecord& record) const {
    const auto keep_all = [&](const fs::path& source, std::string_view role) {
        std::error_code ignored;
        refuse(source, role);
        for (const auto& [option, path] : existing_) {
            if (fs::is_directory(source, ignored) &&
                is_within(fs::canonical(path, ignored), fs::canonical(source, ignored)))
                fail(option, path, role);
        }
    };
    for (const std::string& path : record.dictionaries)
        keep_all(dictionary_file(path), "a dictionary");
    for (const std::string& path : record.foreign_folders) keep_all(path, "one of the inputs");
    for (const std::string& path : record.grammars) refuse(path, "the grammar");
    for (const std::string& path : record.mutators) refuse(path, "a mutator");
    keep_named(record.target.command, record.target.folder);
    constexpr std::string_view kStdin = "--stdin=";
    for (const std::string& option : record.target.target_options) {
        if (option.starts_with(kStdin))
            refuse(record.target.folder / option.substr(kStdin.size()), "the file of --stdin");
    }
}

void OutputCheck::keep_recorded(const fs::path& place) const {
    std::optional<RecordedTarget> recorded;
    try {
        if (!existing_.empty()) recorded = find_recorded_target(place);
    } catch (const Error&) {
        // Whoever needs the record says what is wrong with it.
        return;
    }
    if (recorded) keep_sources(recorded->record);
}

void OutputCheck::keep(std::span<const InputFile> inputs) const {
    for (const InputFile& input : inputs) keep(input.path);
    if (!inputs.empty()) keep_recorded(inputs.front().path);
}

void OutputCheck::keep(const fs::path& input) const {
    refuse(input, "one of the inputs");
    std::error_code ignored;
    if (!input_file_.empty() && fs::equivalent(input_file_, input, ignored))
        fail("-f", input, "one of the inputs");
}

void OutputCheck::keep_modules(const Words& loaded) const {
    for (const auto& [option, path] : existing_) {
        if (std::ranges::count(loaded, fs::weakly_canonical(path).filename().native()) != 0)
            fail(option, path, "loaded by the program");
    }
}

void OutputCheck::refuse(const fs::path& path, std::string_view role) const {
    std::error_code ignored;
    for (const Named& output : existing_) {
        if (fs::equivalent(output.path, path, ignored)) fail(output.option, path, role);
    }
}

void open_streams(const Target& target) {
    for (const std::string& path : {target.spec.stdout_file, target.spec.stderr_file}) {
        if (!path.empty() && !is_own_stream(path)) open_for_writing(path, O_TRUNC);
    }
}

}  // namespace branchfuzz
