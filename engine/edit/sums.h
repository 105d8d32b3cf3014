/// The checksums that formats commonly use.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "tracer/base/bytes.h"

namespace branchfuzz {

class SumKind {
public:
    enum class Family : std::uint8_t { reflected_crc, crc, adler, addition };

    SumKind(std::string_view name, Family family, std::size_t size, std::uint32_t first_state = 0,
            std::uint32_t polynomial = 0, bool inverts = false);

    /// It is stored in campaigns.
    [[nodiscard]] std::string_view name() const { return name_; }
    [[nodiscard]] std::size_t size() const { return size_; }
    /// Whether a match is hardly ever chance.
    [[nodiscard]] bool is_strong() const { return size_ == 4 && family_ <= Family::crc; }

    [[nodiscard]] std::uint32_t of(ByteView bytes) const {
        std::uint32_t sum = (first_state_ ^ last_mask_) & mask_;
        for_each_start(bytes, [&](std::size_t, std::uint32_t each) { sum = each; });
        return sum;
    }

    /// Gives `visit` the size and the sum of each start of `bytes`, the shortest first.
    template <typename Visit>
    void for_each_start(ByteView bytes, Visit visit) const {
        std::uint32_t state = first_state_;
        for (std::size_t i = 0; i < bytes.size(); ++i) {
            state = step(state, bytes[i]);
            visit(i + 1, (state ^ last_mask_) & mask_);
        }
    }

private:
    [[nodiscard]] std::uint32_t step(std::uint32_t state, std::uint8_t byte) const {
        constexpr std::uint32_t kAdlerPrime = 65521;
        switch (family_) {
            case Family::reflected_crc: return state >> 8 ^ table_[(state ^ byte) & 0xff];
            case Family::crc:
                return state << 8 ^ table_[(state >> ((8 * size_) - 8) ^ byte) & 0xff];
            case Family::addition: return state + byte;
            case Family::adler: break;
        }
        const std::uint32_t low = ((state & 0xffff) + byte) % kAdlerPrime;
        return ((state >> 16) + low) % kAdlerPrime << 16 | low;
    }

    std::string_view name_;
    Family family_;
    std::size_t size_;
    std::uint32_t first_state_;
    std::uint32_t mask_;
    std::uint32_t last_mask_;
    std::array<std::uint32_t, 256> table_{};
};

std::span<const SumKind> sum_kinds();

}  // namespace branchfuzz
