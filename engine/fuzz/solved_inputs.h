#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "engine/edit/layout.h"

namespace branchfuzz {

/// The inputs that the solver is done with, and their layouts, for a resume. Thread-safe.
///
/// As text, a first line gives the format, 1, and a hash of the target's builds and command. Each
/// other has an input's hash and then its fields: `AT,SIZE,IS_BIG_ENDIAN,START,END,UNIT,KIND`. A
/// line that is not understood, or does not fit its input, only has that input solved again.
class SolvedInputs {
public:
    /// Before any other call. It takes nothing of another target or format.
    void load(std::uint64_t target, std::string_view text);
    /// Nothing unless it has changed since the last time.
    [[nodiscard]] std::optional<std::string> save_if_changed();
    /// For when what was to be saved has not been.
    void mark_changed() { has_changed_ = true; }

    void add(ByteView input, const Layout& layout);
    [[nodiscard]] std::optional<Layout> find(ByteView input) const;

private:
    std::string heading_;
    mutable std::mutex mutex_;
    /// The fields, as text, by the input's hash.
    std::map<std::uint64_t, std::string> lines_;
    std::atomic<bool> has_changed_{false};
};

}  // namespace branchfuzz
