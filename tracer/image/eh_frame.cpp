#include "tracer/image/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <array>
#include <cstring>
#include <map>
#include <optional>

namespace branchfuzz {
namespace {

/// Takes a number in one of the DW_EH_PE forms off the start of `bytes`. libdw finds the entries,
/// and leaves their addresses to its caller.
std::optional<std::int64_t> take_encoded(ByteView& bytes, std::uint8_t encoding) {
    constexpr std::array<std::size_t, 8> kSizes{8, 0, 2, 4, 8};
    const std::size_t size = kSizes[encoding % kSizes.size()];
    if (size == 0 || size > bytes.size()) return std::nullopt;
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data(), size);
    bytes = bytes.subspan(size);
    const std::size_t shift = (encoding & DW_EH_PE_signed) != 0 ? 64 - (8 * size) : 0;
    return static_cast<std::int64_t>(value << shift) >> shift;
}

/// How the entries that share this common part write their addresses.
std::uint8_t address_encoding(const Dwarf_CIE& common) {
    ByteView data(common.augmentation_data, common.augmentation_data_size);
    for (const char letter : std::string_view(common.augmentation)) {
        if (data.empty() || (letter != 'R' && letter != 'L' && letter != 'P')) continue;
        const std::uint8_t encoding = data.front();
        data = data.subspan(1);
        if (letter == 'R') return encoding;
        if (letter == 'P') take_encoded(data, encoding);
    }
    return DW_EH_PE_absptr;
}

}  // namespace

std::vector<CodeRange> read_eh_frame(ByteView frames, std::uint32_t offset,
                                     std::uint64_t link_address) {
    constexpr std::array<unsigned char, EI_NIDENT> kIdentity{ELFMAG0, ELFMAG1,    ELFMAG2,
                                                             ELFMAG3, ELFCLASS64, ELFDATA2LSB};
    constexpr std::uint8_t kBaseBits = 0x70;
    Elf_Data data{.d_buf = const_cast<std::uint8_t*>(frames.data()), .d_size = frames.size()};
    std::map<Dwarf_Off, std::uint8_t> encodings;
    std::vector<CodeRange> ranges;
    Dwarf_CFI_Entry entry{};
    for (Dwarf_Off at = 0, next = 0;
         dwarf_next_cfi(kIdentity.data(), &data, true, at, &next, &entry) == 0; at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            encodings[at] = address_encoding(entry.cie);
            continue;
        }
        const std::uint8_t encoding = encodings[entry.fde.CIE_pointer];
        const std::uint64_t base = (encoding & kBaseBits) == DW_EH_PE_pcrel
                                       ? offset + (entry.fde.start - frames.data())
                                       : -link_address;
        ByteView fields(entry.fde.start, entry.fde.end);
        const std::uint64_t start = base + take_encoded(fields, encoding).value_or(0);
        const std::uint64_t end = start + take_encoded(fields, encoding).value_or(0);
        if (start < end && end <= UINT32_MAX)
            ranges.push_back({static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(end)});
    }
    return ranges;
}

}  // namespace branchfuzz
