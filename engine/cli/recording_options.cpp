#include "engine/cli/recording_options.h"

#include <charconv>

#include "engine/cli/quantities.h"
#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// In hexadecimal after `0x`, and otherwise in `base`.
template <typename Number>
bool read_number(std::string_view text, int base, Number& number) {
    if (text.starts_with("0x") || text.starts_with("0X")) {
        text.remove_prefix(2);
        base = 16;
    }
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    return error == std::errc() && end == text.end();
}

RecordingSpec::Image parse_image(const std::string& text) {
    const std::size_t at = text.rfind('@');
    std::uint64_t address = 0;
    if (at == 0 || at == std::string::npos || !read_number(text.substr(at + 1), 16, address)) {
        throw Error(
            "--image takes FILE@ADDRESS, not '{}'.\nThe address is hexadecimal, as in "
            "code.bin@0x400000.",
            printable(text));
    }
    return {text.substr(0, at), RuntimeAddress{address}};
}

CpuModel parse_cpu(std::string_view text) {
    const std::size_t first = text.find('/');
    const std::size_t second = text.find('/', first + 1);
    CpuModel cpu;
    if (first == std::string_view::npos || !read_number(text.substr(0, first), 10, cpu.family) ||
        !read_number(text.substr(first + 1, second - first - 1), 10, cpu.model) ||
        (second != std::string_view::npos &&
         !read_number(text.substr(second + 1), 10, cpu.stepping))) {
        throw Error(
            "--cpu takes FAMILY/MODEL/STEPPING, such as 6/94/3, not '{}'.\nThe recording "
            "machine's /proc/cpuinfo has them.",
            printable(text));
    }
    return cpu;
}

}  // namespace

void RecordingOptions::add_to(OptionParser& parser) {
    parser.begin_group("Recording");
    parser.add_value("--trace", "FILE", trace_,
                     "perf.data or raw PT, in place of -i and a program");
    parser.add_list("--image", "FILE@ADDRESS", images_,
                    "An ELF file or raw code, and where it was loaded; repeatable");
    parser.add_value("--cpu", "F/M/S", cpu_, "The recording CPU's family, model and stepping");
    parser.add_value("--symfs", "DIR", symfs_, "Look for a perf.data's files under this folder");
}

std::optional<RecordingSpec> RecordingOptions::resolve(bool names_target, const Words& modules,
                                                       const std::string& workers) const {
    if (trace_.empty()) {
        if (images_.empty() && cpu_.empty() && symfs_.empty()) return std::nullopt;
        throw Error("--image, --cpu and --symfs describe a recording.\nName one with --trace.");
    }
    if (names_target) {
        throw Error("--trace takes the place of -i and the program.\nGive one or the other.");
    }
    std::error_code ignored;
    if (!symfs_.empty() && !fs::is_directory(symfs_, ignored)) {
        throw Error("{} is not a folder.\nGive --symfs a copy of the recording machine's root.",
                    shown(symfs_));
    }
    RecordingSpec spec{.trace = trace_, .symfs = symfs_, .modules = modules};
    for (const std::string& image : images_) spec.images.push_back(parse_image(image));
    if (!cpu_.empty()) spec.cpu = parse_cpu(cpu_);
    spec.threads = parse_workers(workers);
    return spec;
}

void check_recording_is_kept(const OutputCheck& check, const RecordingSpec& recording) {
    check.keep(recording.trace);
    check.keep_recorded(recording.trace);
    for (const RecordingSpec::Image& image : recording.images) check.keep(image.file);
}

}  // namespace branchfuzz
