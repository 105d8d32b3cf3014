#pragma once

#include <string>

#include "engine/edit/layout.h"

namespace branchfuzz {

/// An input that is being changed. Its sizes, offsets and counts keep in step with each insertion
/// and deletion. They move by the difference, so a value that was overwritten stays as wrong.
///
/// Bytes that are given must not lie in `data`.
struct Mutant {
    void assign(ByteView bytes, const Layout& known) {
        data.assign(bytes.begin(), bytes.end());
        layout = known;
    }

    /// What reaches past the end is cut to it.
    void replace(std::size_t at, std::size_t removed, ByteView bytes);
    /// At the end of a described stretch the bytes join it, and at its start they do not.
    void insert(std::size_t at, ByteView bytes);
    void erase(Stretch stretch);
    void truncate(std::size_t size) {
        if (size < data.size()) erase({size, data.size()});
    }
    /// Puts `piece` of another input, with its fields, beside `record` and inside all around that.
    void insert_before(Stretch record, ByteView other, const Layout& others, Stretch piece);
    /// Makes what the field describes so long, at its end.
    void resize(Field field, std::size_t size);

    /// For after the last change.
    void mend_sums();
    /// With the patch, and mended.
    [[nodiscard]] Mutant with(const Patch& patch) const;

    Bytes data;
    Layout layout{};
    /// What a custom mutator says that it has done. Any text, and mostly none.
    std::string description{};
};

std::vector<ByteView> views_of(std::span<const Mutant> mutants);

}  // namespace branchfuzz
