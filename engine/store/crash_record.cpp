#include "engine/store/crash_record.h"

#include <unistd.h>

#include <cstring>

#include "engine/store/record_code.h"
#include "engine/store/record_summary.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using SectionKind = SectionHeader::Kind;

constexpr std::string_view kMagic = "branchfuzz crash";
constexpr std::size_t kLargestSummary = 64 << 20;
constexpr std::size_t kLargestContent = 1U << 30;

struct FileHeader {
    std::array<char, kMagic.size()> magic{};
    std::uint32_t format = kRecordFormat;
    /// The earliest format whose readers can read this file.
    std::uint32_t oldest_reader = 1;
    std::uint64_t size = 0;
};

void check_header(const Spool& file, const fs::path& path) {
    FileHeader header;
    const Bytes bytes = file.read(0, sizeof header);
    if (bytes.empty() || !kMagic.starts_with(as_text(bytes).substr(0, kMagic.size()))) {
        throw Error("{} is no crash record.\nA campaign keeps its own in records/.", shown(path));
    }
    std::memcpy(static_cast<void*>(&header), bytes.data(), bytes.size());
    if (header.oldest_reader > kRecordFormat) {
        throw Error(
            "{} is a crash record of a newer version: it is in format {}, and this branchfuzz "
            "reads "
            "up to {}.\nUse a later branchfuzz.",
            shown(path), std::max(header.format, header.oldest_reader), kRecordFormat);
    }
    if (bytes.size() < sizeof header || file.size() < header.size) {
        throw Error(
            "{} is cut short: it has {} bytes{}.\nCopy it again, or replay the crash's input with "
            "-i.",
            shown(path), file.size(),
            bytes.size() < sizeof header ? "" : fmt::format(" of {}", header.size));
    }
    if (file.size() > header.size) throw DamagedRecord("there are bytes after its end");
}

/// By kind, in the order of the file.
std::map<SectionKind, std::vector<Section>> list_sections(const Spool& file) {
    std::map<SectionKind, std::vector<Section>> sections;
    for (std::uint64_t offset = sizeof(FileHeader); offset < file.size();) {
        const Section section = section_at(file, offset);
        sections[section.header.kind].push_back(section);
        offset = section.end();
    }
    if (sections[SectionKind::summary].size() != 1 || sections[SectionKind::input].size() != 1)
        throw DamagedRecord("it lacks its summary or its input");
    return sections;
}

}  // namespace

bool is_crash_record(const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || access(path.c_str(), R_OK) != 0) return false;
    return starts_as_crash_record(read_file(path, kMagic.size()));
}

bool starts_as_crash_record(ByteView bytes) {
    // Half the mark will do, so that a file that is cut inside it is still known for what it is.
    return bytes.size() >= kMagic.size() / 2 &&
           kMagic.starts_with(as_text(bytes).substr(0, kMagic.size()));
}

void write_crash_record(const CrashRecord& record, const ModuleSet& modules,
                        const std::function<void(ByteView)>& write) {
    ModuleNumbers numbers = record.trace.numbers;
    for (const Location page : record.pages) numbers.number_of(page.module);
    std::vector<Bytes> sections;
    sections.push_back(
        pack_section(SectionKind::summary, 0, as_bytes(format_summary(record, modules, numbers))));
    sections.push_back(pack_section(SectionKind::input, 0, record.input));
    for (const ModuleId id : numbers.ids()) {
        sections.push_back(pack_section(SectionKind::code, numbers.number_of(id),
                                        format_code(id, modules.at(id).image, record.pages)));
    }

    FileHeader header{.size = sizeof header};
    std::ranges::copy(kMagic, header.magic.begin());
    for (const Bytes& section : sections) header.size += section.size();
    for (const Section& piece : record.trace.pieces) header.size += piece.end() - piece.offset;

    write({reinterpret_cast<const std::uint8_t*>(&header), sizeof header});
    for (const Bytes& section : sections) write(section);
    for (const Section& piece : record.trace.pieces)
        write(record.trace.spool.read(piece.offset, piece.end() - piece.offset));
}

Module find_same_build(Module recorded, const fs::path& symfs) {
    const fs::path path = recorded.path;
    std::string other_build;
    for (const fs::path& candidate :
         symfs.empty() ? std::vector{path}
                       : std::vector{symfs / path.relative_path(),
                                     symfs / fs::path(recorded.name).filename(), path}) {
        std::error_code ignored;
        if (!fs::is_regular_file(candidate, ignored)) continue;
        try {
            CodeImage image = CodeImage::parse(read_file(candidate, kLargestContent));
            if (image.identity() == recorded.image.identity())
                return {recorded.name, std::move(image), candidate};
            other_build = fmt::format("{} has been rebuilt: its build id is {}", shown(candidate),
                                      image.identity());
        } catch (const Error& error) {
            other_build = fmt::format("{} has changed: it {}", shown(candidate), error.what());
        }
    }
    if (!other_build.empty()) {
        warn(fmt::format(
            "{}, and the record's is {}.\nThe record's own code and names are used, so offsets are "
            "those of the earlier build.",
            other_build, printable(recorded.image.identity())));
    }
    return as_recorded(std::move(recorded), symfs);
}

Module as_recorded(Module recorded, const fs::path& /*symfs*/) {
    recorded.path.clear();
    return recorded;
}

CrashRecord read_crash_record(Spool file, const fs::path& path, ModuleSet& modules,
                              ModuleFinder find, const fs::path& symfs) try {
    check_header(file, path);
    std::map<SectionKind, std::vector<Section>> sections = list_sections(file);
    std::size_t room = kLargestContent;
    std::size_t next_code = 0;
    const auto add_module = [&](const ModuleEntry& entry) {
        const std::vector<Section>& code = sections[SectionKind::code];
        if (next_code == code.size() || code[next_code].header.number != next_code + 1)
            throw DamagedRecord("it lacks the code of a module");
        const Bytes content = unpack_section(file, code[next_code++], room);
        room -= content.size();
        return modules.add(
            find({entry.name, parse_code(content, entry.identity, entry.link_address), entry.path},
                 symfs));
    };

    const Bytes summary = unpack_section(file, sections[SectionKind::summary][0], kLargestSummary);
    CrashRecord record = parse_summary(as_text(summary), sections[SectionKind::trace], add_module);
    record.input = unpack_section(file, sections[SectionKind::input][0], kLargestContent);
    record.trace.spool = std::move(file);
    record.trace.path = path;
    return record;
} catch (const DamagedRecord& damage) {
    fail_damaged(path, damage);
}

}  // namespace branchfuzz
