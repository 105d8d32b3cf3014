#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "tracer/base/hash.h"

namespace branchfuzz {

/// An exact hash table that numbers its keys 0, 1, 2, ... in the order that they were added.
template <typename Key>
class DenseIndex {
    static_assert(std::has_unique_object_representations_v<Key>, "keys are hashed as bytes");

public:
    /// The key's number. It equals the size before the call exactly if the key is new.
    std::uint32_t intern(const Key& key) {
        std::uint32_t& slot = slots_[position_of(key)];
        if (slot != kFree) return slot;
        const auto number = static_cast<std::uint32_t>(keys_.size());
        slot = number;
        keys_.push_back(key);
        if (keys_.size() * 2 > slots_.size()) resize(slots_.size() * 4);
        return number;
    }

    [[nodiscard]] std::optional<std::uint32_t> find(const Key& key) const {
        const std::uint32_t number = slots_[position_of(key)];
        return number != kFree ? std::optional(number) : std::nullopt;
    }
    /// Room for so many keys. The table gets half the size that they need, since all of it is
    /// written.
    void reserve(std::size_t keys) {
        keys_.reserve(keys);
        if (std::bit_floor(keys) > slots_.size()) resize(std::bit_floor(keys));
    }

    [[nodiscard]] bool contains(const Key& key) const { return slots_[position_of(key)] != kFree; }
    [[nodiscard]] std::span<const Key> keys() const { return keys_; }
    [[nodiscard]] std::size_t size() const { return keys_.size(); }

private:
    static constexpr std::uint32_t kFree = ~std::uint32_t{0};

    [[nodiscard]] std::size_t position_of(const Key& key) const {
        const std::size_t mask = slots_.size() - 1;
        std::size_t at =
            hash_bytes({reinterpret_cast<const std::uint8_t*>(&key), sizeof key}) & mask;
        while (slots_[at] != kFree && keys_[slots_[at]] != key) at = (at + 1) & mask;
        return at;
    }

    void resize(std::size_t slots) {
        slots_.assign(slots, kFree);
        for (std::uint32_t number = 0; number < keys_.size(); ++number)
            slots_[position_of(keys_[number])] = number;
    }

    std::vector<Key> keys_;
    std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64, kFree);
};

}  // namespace branchfuzz
