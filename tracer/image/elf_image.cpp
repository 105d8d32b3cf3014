#include "tracer/image/elf_image.h"

#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "tracer/base/error.h"
#include "tracer/image/eh_frame.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kMostProgramHeaders = 1024;
constexpr std::uint64_t kPageMask = 4095;

std::string machine_name(unsigned machine) {
    const char* name = dwelf_elf_e_machine_string(static_cast<int>(machine));
    return name != nullptr ? name : fmt::format("machine {}", machine);
}

[[noreturn]] void fail_cut_short(ByteView file) {
    throw Error("is cut short: its headers describe more than its {} bytes", file.size());
}

ByteView part_of(ByteView file, std::uint64_t offset, std::uint64_t size) {
    if (offset > file.size() || size > file.size() - offset) fail_cut_short(file);
    return file.subspan(offset, size);
}

struct Headers {
    bool has_entry_point;
    /// In the 64-bit form, whatever the file's.
    std::vector<Elf64_Phdr> segments;
};

template <typename FileHeader, typename SegmentHeader>
Headers read_headers_as(ByteView file) {
    FileHeader header{};
    std::memcpy(&header, part_of(file, 0, sizeof header).data(), sizeof header);
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN) {
        throw Error("is neither a program nor a library");
    }
    if (header.e_phentsize != sizeof(SegmentHeader) || header.e_phnum > kMostProgramHeaders) {
        throw Error("has broken program headers");
    }
    Headers headers{header.e_entry != 0};
    const ByteView table = part_of(file, header.e_phoff, header.e_phnum * sizeof(SegmentHeader));
    for (std::size_t at = 0; at < table.size(); at += sizeof(SegmentHeader)) {
        SegmentHeader each{};
        std::memcpy(&each, &table[at], sizeof each);
        headers.segments.push_back({each.p_type, each.p_flags, each.p_offset, each.p_vaddr,
                                    each.p_paddr, each.p_filesz, each.p_memsz, each.p_align});
    }
    return headers;
}

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

/// Null if libelf cannot read it.
ElfHandle open_elf(ByteView file) {
    static const unsigned kVersion = elf_version(EV_CURRENT);
    // libelf does not write to an image that it only reads.
    char* const image = const_cast<char*>(as_text(file).begin());
    return {kVersion != EV_NONE ? elf_memory(image, file.size()) : nullptr, elf_end};
}

/// The starts of the functions in .eh_frame, for static programs, which have no table of them.
std::vector<std::uint32_t> scan_eh_frame(Elf* elf, std::uint64_t base) {
    std::vector<std::uint32_t> starts;
    std::size_t names = 0;
    if (elf == nullptr || elf_getshdrstrndx(elf, &names) != 0) return starts;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        GElf_Shdr header{};
        if (gelf_getshdr(section, &header) == nullptr) continue;
        const char* name = elf_strptr(elf, names, header.sh_name);
        if (name == nullptr || std::strcmp(name, ".eh_frame") != 0) continue;
        Elf_Data* data = elf_rawdata(section, nullptr);
        if (data == nullptr || data->d_buf == nullptr) continue;
        const ByteView frames(static_cast<const std::uint8_t*>(data->d_buf), data->d_size);
        for (const CodeRange range :
             read_eh_frame(frames, static_cast<std::uint32_t>(header.sh_addr - base), base)) {
            starts.push_back(range.start);
        }
    }
    return starts;
}

/// Reads .eh_frame_hdr's search table, in the one encoding that linkers write.
std::vector<std::uint32_t> read_function_table(ByteView table, std::uint64_t table_offset) {
    constexpr std::string_view kUsualEncodings = "\x01\x1b\x03\x3b";
    constexpr std::size_t kHeaderSize = 12;
    constexpr std::size_t kEntrySize = 8;
    std::vector<std::uint32_t> starts;
    if (!as_text(table).starts_with(kUsualEncodings)) return starts;
    for (std::size_t at = kHeaderSize; at + kEntrySize <= table.size(); at += kEntrySize) {
        std::int32_t distance = 0;
        std::memcpy(&distance, &table[at], sizeof distance);
        starts.push_back(static_cast<std::uint32_t>(table_offset + distance));
    }
    return starts;
}

}  // namespace

bool is_32_bit_elf(ByteView file) {
    if (!as_text(file).starts_with(ELFMAG)) throw Error("is not an ELF file");
    // The two classes begin alike.
    Elf32_Ehdr header{};
    std::memcpy(&header, part_of(file, 0, sizeof header).data(), sizeof header);
    const bool is_swapped = header.e_ident[EI_DATA] == ELFDATA2MSB;
    const unsigned machine = is_swapped ? __builtin_bswap16(header.e_machine) : header.e_machine;
    if (machine != EM_X86_64 && machine != EM_386) {
        throw Error("is built for {}, and only x86-64 is supported", machine_name(machine));
    }
    if (is_swapped) throw Error("is neither a program nor a library");
    return machine == EM_386 || header.e_ident[EI_CLASS] == ELFCLASS32;
}

ElfProgram parse_elf(ByteView file) {
    const Headers headers = is_32_bit_elf(file) ? read_headers_as<Elf32_Ehdr, Elf32_Phdr>(file)
                                                : read_headers_as<Elf64_Ehdr, Elf64_Phdr>(file);
    const std::vector<Elf64_Phdr>& segments = headers.segments;
    const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
    if (first == segments.end()) throw Error("has nothing to load");
    const std::uint64_t base = first->p_vaddr & ~kPageMask;

    ElfProgram program{.has_entry_point = headers.has_entry_point};
    std::vector<CodeImage::Segment> code;
    std::vector<std::uint32_t> starts;
    std::size_t code_size = 0;
    for (const Elf64_Phdr& segment : segments) {
        const bool used = segment.p_type == PT_LOAD || segment.p_type == PT_INTERP ||
                          segment.p_type == PT_GNU_EH_FRAME;
        if (!used || segment.p_filesz == 0) continue;
        const ByteView content = part_of(file, segment.p_offset, segment.p_filesz);
        const std::uint64_t offset = segment.p_vaddr - base;
        if (segment.p_type == PT_INTERP) {
            program.interpreter = as_text(content).substr(0, as_text(content).find('\0'));
        } else if (segment.p_type == PT_GNU_EH_FRAME) {
            starts = read_function_table(content, offset);
        } else if ((segment.p_flags & PF_X) != 0) {
            if (offset > UINT32_MAX || content.size() > UINT32_MAX - offset) {
                throw Error("has code more than 4 GiB from its start");
            }
            code_size += content.size();
            if (code_size > file.size()) throw Error("has segments of code that overlap");
            code.push_back({static_cast<std::uint32_t>(offset),
                            Bytes(content.begin(), content.end()), segment.p_offset});
        }
    }
    const ElfHandle elf = open_elf(file);
    if (starts.empty()) starts = scan_eh_frame(elf.get(), base);
    program.image =
        CodeImage::of_parts(identity_of(elf.get(), file), base, std::move(code), std::move(starts));
    return program;
}

}  // namespace branchfuzz
