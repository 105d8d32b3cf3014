#include "engine/edit/sums.h"

namespace branchfuzz {

SumKind::SumKind(std::string_view name, Family family, std::size_t size, std::uint32_t first_state,
                 std::uint32_t polynomial, bool inverts)
    : name_(name),
      family_(family),
      size_(size),
      first_state_(first_state),
      mask_(UINT32_MAX >> (32 - (8 * size))),
      last_mask_(inverts ? mask_ : 0) {
    const bool is_reflected = family == Family::reflected_crc;
    const std::uint32_t leaving = is_reflected ? 1 : 1U << ((8 * size) - 1);
    for (std::uint32_t byte = 0; byte < table_.size(); ++byte) {
        std::uint32_t value = is_reflected ? byte : byte << ((8 * size) - 8);
        for (int bit = 0; bit < 8; ++bit)
            value = (is_reflected ? value >> 1 : value << 1) ^
                    ((value & leaving) != 0 ? polynomial : 0);
        table_[byte] = value;
    }
}

std::span<const SumKind> sum_kinds() {
    using enum SumKind::Family;
    static const std::array<SumKind, 11> kKinds{{
        {"crc-32", reflected_crc, 4, UINT32_MAX, 0xedb88320, true},
        {"crc-32c", reflected_crc, 4, UINT32_MAX, 0x82f63b78, true},
        {"crc-32/bzip2", crc, 4, UINT32_MAX, 0x04c11db7, true},
        {"crc-32/mpeg-2", crc, 4, UINT32_MAX, 0x04c11db7},
        {"adler-32", adler, 4, 1},
        {"sum-32", addition, 4},
        {"crc-16/arc", reflected_crc, 2, 0, 0xa001},
        {"crc-16/modbus", reflected_crc, 2, 0xffff, 0xa001},
        {"crc-16/xmodem", crc, 2, 0, 0x1021},
        {"crc-16/ibm-3740", crc, 2, 0xffff, 0x1021},
        {"sum-16", addition, 2},
    }};
    return kKinds;
}

}  // namespace branchfuzz
