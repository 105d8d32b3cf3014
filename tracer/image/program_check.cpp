#include "tracer/image/program_check.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/image/elf_image.h"

namespace branchfuzz {
namespace {

/// `subject` is how messages name the file.
void check_executable_file(const fs::path& path, const std::string& subject) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) throw Error("cannot run {}: {}.\nCheck the path.", subject, error.message());
    if (!fs::is_regular_file(status)) {
        throw Error("{} is {}, not a program.\nName the program's file after --.", subject,
                    fs::is_directory(status) ? "a folder" : "a special file");
    }
    if (access(path.c_str(), X_OK) != 0) {
        throw Error("{} is not executable.\nRun `chmod +x` on it, and keep it off a noexec mount.",
                    subject);
    }
}

fs::path interpreter_of(std::string_view script) {
    script.remove_prefix(std::min(script.find_first_not_of(" \t", 2), script.size()));
    return script.substr(0, script.find_first_of(" \t\n"));
}

ElfProgram parse_program(ByteView file, const std::string& subject) {
    try {
        if (is_32_bit_elf(file)) throw Error("is a 32-bit program, and only x86-64 is supported");
        return parse_elf(file);
    } catch (const Error& error) {
        throw Error("{} {}.\nGive a whole x86-64 Linux program, or a script with a #! line.",
                    subject, error.what());
    }
}

bool is_sanitized(std::string_view file) {
    constexpr std::array kEntryPoints{"__asan_init", "__msan_init", "__tsan_init"};
    return std::ranges::any_of(kEntryPoints, [&](std::string_view name) {
        return memmem(file.data(), file.size(), name.data(), name.size()) != nullptr;
    });
}

}  // namespace

ProgramTraits check_program(const fs::path& path) {
    constexpr int kDeepestScript = 4;
    fs::path current = path;
    std::string subject = shown(path);
    for (int depth = 0; depth <= kDeepestScript; ++depth) {
        check_executable_file(current, subject);
        const Bytes file = read_file(current);
        if (as_text(file).starts_with("#!")) {
            current = interpreter_of(as_text(file));
            subject = fmt::format("{}, the interpreter of {}", shown(current), shown(path));
            continue;
        }
        const ElfProgram program = parse_program(file, subject);
        if (!program.has_entry_point) {
            throw Error(
                "{} is a library, not a program.\nName a program that loads it, or a harness with "
                "--harness.",
                subject);
        }
        if (!program.interpreter.empty()) {
            check_executable_file(
                program.interpreter,
                fmt::format("{}, the dynamic loader of {}", shown(program.interpreter), subject));
        }
        return {is_sanitized(as_text(file)), program.interpreter.empty()};
    }
    throw Error("{} is a script behind too many #! lines.\nName the interpreter itself.",
                shown(path));
}

ProgramTraits check_harness(const fs::path& path) {
    const Bytes file = read_file(path);
    const bool is_program = !parse_program(file, shown(path)).interpreter.empty();
    if (is_program || as_text(file).find("LLVMFuzzerTestOneInput") == std::string_view::npos) {
        throw Error(
            "{} is {}.\nBuild the harness with `cc -shared -fPIC`, and in C++ declare that "
            "function extern \"C\".",
            shown(path),
            is_program ? "a program, not a library with LLVMFuzzerTestOneInput"
                       : "a library without LLVMFuzzerTestOneInput");
    }
    return {is_sanitized(as_text(file))};
}

bool starts_as_module(ByteView head) {
    return as_text(head).starts_with("\177ELF") || as_text(head).starts_with("MZ");
}

}  // namespace branchfuzz
