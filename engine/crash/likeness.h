#pragma once

#include <nlohmann/json.hpp>

#include "engine/crash/code_guide.h"

namespace branchfuzz {

/// What a crash looks like without its addresses, by which it is known again in another build.
/// Any part but the verdict may be empty.
struct Likeness {
    struct Site {
        std::string function;
        /// A hash for each of the last instructions that ran up to it, the last first. Registers,
        /// addresses and offsets in the frame are no part of one.
        std::vector<std::uint16_t> code{};
        /// How many of those, from the first, are in its own function.
        std::size_t own = 0;
        /// Such as `reader.c:12`.
        std::string source{};
    };

    std::string verdict;
    std::string detail{};
    /// An assertion's expression and function, or a panic's message without digits.
    std::string words{};
    /// They are a helper's, which many places may call.
    bool are_words_shared = false;
    /// One for each of its places.
    std::vector<Site> sites{};
};

/// `parse` for `parse+0x1c`, and for the parts and copies that a compiler has made of it.
std::string function_in(std::string_view place);

/// It takes the record's trace.
Likeness likeness_of(CodeGuide& guide, const CrashRecord& record);

/// That of the record at `path`; nothing if that cannot be read.
std::optional<Likeness> recorded_likeness(const fs::path& path);

/// Whether the two are one bug, in builds that may differ. Two inputs may take different ways to
/// one bug, so unless they are crashes `of_one_input`, the way there does not count.
bool are_alike(const Likeness& earlier, const Likeness& now, bool of_one_input = true);

nlohmann::ordered_json likeness_json(const Likeness& likeness);
/// Throws the JSON library's exceptions.
Likeness likeness_from(const nlohmann::json& json);

}  // namespace branchfuzz
