#include "tracer/process/launchers.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "tracer/abi/modules.h"
#include "tracer/base/files.h"

namespace branchfuzz {
namespace {

enum class Part : std::uint8_t {
    launcher,
    reader,
    /// A reader has executed it, directly or not.
    descendant,
    /// It may have got the input from a reader, through a pipe, a file or its arguments.
    receiver,
    /// The same, where it is a tool that only shows or sifts a reader's output.
    filter,
};

bool is_named_one_of(const fs::path& program, std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, program.filename().native()) != 0;
}

bool only_cleans_up(const SurveyedProgram& program) {
    return is_named_one_of(program.path, {"rm", "rmdir", "unlink", "sync", "true", "false", "kill",
                                          "sleep", "date", "uname", "echo", "printf"});
}

bool sifts_text(const SurveyedProgram& program) {
    return is_named_one_of(program.path, {"cat", "tee", "grep", "sed", "head", "tail", "tr", "cut",
                                          "sort", "uniq", "wc", "logger"});
}

/// Whether its output is still the input, in another form.
bool passes_input_on(const SurveyedProgram& program) {
    return program.has_read_input &&
           (sifts_text(program) || is_named_one_of(program.path, {"cp", "dd", "base64", "gzip",
                                                                  "bzip2", "xz", "zstd", "iconv"}));
}

std::vector<Part> parts_of(std::span<const SurveyedProgram> programs) {
    const bool has_piped_reader = std::ranges::any_of(
        programs, [](const SurveyedProgram& each) { return each.has_read_input && each.is_piped; });
    const bool has_filters = std::ranges::none_of(programs, passes_input_on);
    std::vector<Part> parts;
    bool is_after_reader = false;
    for (const SurveyedProgram& program : programs) {
        const Part parent = program.parent ? parts[*program.parent] : Part::launcher;
        // The programs of a pipeline start in any order.
        const bool may_receive =
            (is_after_reader && !only_cleans_up(program)) || (has_piped_reader && program.is_piped);
        if (program.has_read_input) {
            parts.push_back(Part::reader);
            is_after_reader = true;
        } else if (parent == Part::reader || parent == Part::descendant) {
            parts.push_back(Part::descendant);
        } else if (may_receive) {
            parts.push_back(has_filters && sifts_text(program) ? Part::filter : Part::receiver);
        } else {
            parts.push_back(Part::launcher);
        }
    }
    return parts;
}

bool has_one_taker(const std::vector<Part>& parts) {
    return std::ranges::count(parts, Part::reader) == 1 &&
           std::ranges::count(parts, Part::receiver) == 0;
}

/// The position of the reader, if runs can start and end in its process.
std::optional<std::size_t> find_followed(std::span<const SurveyedProgram> programs,
                                         const std::vector<Part>& parts) {
    if (!has_one_taker(parts) || std::ranges::count(parts, Part::filter) != 0) return std::nullopt;
    const std::size_t position = std::ranges::find(parts, Part::reader) - parts.begin();
    const SurveyedProgram& reader = programs[position];
    if (reader.is_first_process || reader.is_piped) return std::nullopt;
    for (auto above = reader.parent; above; above = programs[*above].parent) {
        if (programs[*above].path == reader.path) return std::nullopt;
    }
    return position;
}

}  // namespace

bool looks_like_launcher(const TargetSpec& spec) {
    if (spec.names_library()) return false;
    fs::path program = spec.program();
    const Bytes head = read_file(program, 256);
    if (as_text(head).starts_with("#!"))
        std::istringstream(std::string(as_text(head).substr(2))) >> program;
    return is_named_one_of(program, {"sh", "dash", "bash", "ksh", "zsh", "env", "nice", "nohup",
                                     "setarch", "stdbuf", "taskset", "time", "timeout"});
}

Launchers find_launchers(const ProgramSurvey& survey, const TargetSpec& spec) {
    const std::span<const SurveyedProgram> programs = survey.programs;
    const std::vector<Part> parts = parts_of(programs);
    if (std::ranges::count(parts, Part::reader) == 0) return {};

    std::set<std::string> paths;
    for (std::size_t i = 0; i < programs.size(); ++i) {
        if (parts[i] == Part::launcher || parts[i] == Part::filter) paths.insert(programs[i].path);
    }
    for (std::size_t i = 0; i < programs.size(); ++i) {
        if (parts[i] == Part::reader || parts[i] == Part::receiver) paths.erase(programs[i].path);
    }
    const bool any_is_covered =
        0 != std::erase_if(paths, [&](const fs::path& path) {
            return !spec.modules.empty() && abi::is_covered(spec.modules, path.filename().c_str());
        });
    Launchers launchers{{paths.begin(), paths.end()}};

    // Nothing that a launcher does after its child is part of a followed run.
    // A server's snapshot finds its own way to a child.
    if (any_is_covered || !survey.is_whole || !spec.crash_statuses.empty() || spec.endpoint)
        return launchers;
    if (const std::optional<std::size_t> followed = find_followed(programs, parts)) {
        launchers.followed_program = programs[*followed].path;
        launchers.followed_after = std::ranges::count(
            programs.first(*followed), launchers.followed_program, &SurveyedProgram::path);
    }
    return launchers;
}

Launchers find_launchers(const TargetSpec& spec, ByteView sample, Duration timeout) {
    ProgramSurveyor surveyor(spec, sample, timeout);
    Launchers launchers = find_launchers(surveyor.survey(), spec);
    for (const int status : {0, 1, 2, 99}) {
        if (launchers.followed_program.empty()) break;
        const ProgramSurvey survey = surveyor.survey_with(launchers, status);
        if (!survey.is_whole || !has_one_taker(parts_of(survey.programs)))
            launchers = {std::move(launchers.paths)};
    }
    return launchers;
}

}  // namespace branchfuzz
