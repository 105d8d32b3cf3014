/// What is known of the structure of one input.
#pragma once

#include <vector>

#include "engine/edit/patch.h"
#include "engine/edit/sums.h"

namespace branchfuzz {

/// The bytes from `start` up to `end`.
struct Stretch {
    [[nodiscard]] std::size_t size() const { return end - start; }
    [[nodiscard]] bool holds(Stretch other) const {
        return start <= other.start && other.end <= end;
    }
    [[nodiscard]] bool overlaps(Stretch other) const {
        return start < other.end && other.start < end;
    }
    [[nodiscard]] ByteView in(ByteView bytes) const { return bytes.subspan(start, size()); }
    bool operator==(const Stretch&) const = default;

    std::size_t start = 0;
    std::size_t end = 0;
};

/// A number that describes a stretch of its input: a checksum, or else its size. An offset is the
/// size of all that lies before its target.
struct Field {
    [[nodiscard]] Stretch place() const { return {at, at + encoding.size}; }
    bool operator==(const Field&) const = default;

    std::size_t at = 0;
    Encoding encoding{};
    Stretch described;
    /// A count has the size of its elements here.
    std::size_t unit = 1;
    const SumKind* sum = nullptr;
};

struct Layout {
    static constexpr std::size_t kMostFields = 256;

    [[nodiscard]] bool has_field_in(Stretch stretch) const {
        return std::ranges::any_of(
            fields, [&](const Field& field) { return field.place().overlaps(stretch); });
    }
    bool operator==(const Layout&) const = default;

    /// All lie inside the input. A sum comes before those that cover it.
    std::vector<Field> fields;
    /// The target also checks sums of an unknown kind, which only its compares can tell.
    bool has_other_sums = false;
};

}  // namespace branchfuzz
