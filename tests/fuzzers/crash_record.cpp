/// The record reader, and every view of what it has read.
///
/// A checksum would turn nearly every mutant away. So an input that does not start as a record does
/// is taken as the contents of its sections, with a mark before each, and is packed first.
#include "engine/crash/likeness.h"
#include "engine/replay/replay.h"
#include "tests/fuzzers/fuzzer.h"

namespace branchfuzz::testing {
namespace {

constexpr std::string_view kMark = "<section>";
constexpr std::size_t kHeaderSize = 32;

const Bytes& sample() {
    static const Bytes bytes = read_file(BRANCHFUZZ_SOURCE_DIR "/tests/formats/crash-1.record");
    return bytes;
}

/// After its mark, a section has a byte for its kind and a byte for its number.
Bytes packed(std::string_view text) {
    Bytes file(sample().begin(), sample().begin() + kHeaderSize);
    while (text.size() >= kMark.size() + 2) {
        text.remove_prefix(kMark.size());
        const ByteView part = as_bytes(text.substr(0, text.find(kMark, 2)));
        const Bytes section =
            pack_section(static_cast<SectionHeader::Kind>(part[0]), part[1], part.subspan(2));
        file.insert(file.end(), section.begin(), section.end());
        text.remove_prefix(part.size());
    }
    const std::uint64_t size = file.size();
    std::memcpy(&file[kHeaderSize - sizeof size], &size, sizeof size);
    return file;
}

}  // namespace

std::vector<Bytes> fuzzing_seeds() {
    const Spool file(sample());
    Bytes unpacked;
    for (std::uint64_t offset = kHeaderSize; offset < file.size();) {
        const Section section = section_at(file, offset);
        unpacked.insert(unpacked.end(), kMark.begin(), kMark.end());
        unpacked.push_back(static_cast<std::uint8_t>(section.header.kind));
        unpacked.push_back(static_cast<std::uint8_t>(section.header.number));
        std::ranges::copy(unpack_section(file, section, 1 << 20), std::back_inserter(unpacked));
        offset = section.end();
    }
    return {sample(), unpacked};
}

void read_fuzzed(ByteView input) {
    const bool is_packed = as_text(input).starts_with("branchfuzz");
    ModuleSet modules;
    const CrashRecord record = read_crash_record(
        Spool(is_packed ? Bytes(input.begin(), input.end()) : packed(as_text(input))), "fuzzed",
        modules, as_recorded);
    const Symbolizer symbolizer(modules);
    CodeGuide guide(modules, symbolizer);
    guide.adopt(record.names);
    Output out("/dev/null");
    for (const auto view : {write_text, write_json, write_html, write_branches, write_instructions,
                            write_tenet, write_calls, write_perfetto})
        view({record, guide}, out);
    likeness_of(guide, record);
    write_comparison({record, guide}, record, out);
}

}  // namespace branchfuzz::testing
