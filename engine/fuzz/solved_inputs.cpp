#include "engine/fuzz/solved_inputs.h"

#include <fmt/core.h>

#include <charconv>
#include <sstream>

#include "tracer/base/hash.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::string_view kSizeKind = "size";

std::optional<Field> parse_field(std::string text, std::size_t input_size) {
    std::ranges::replace(text, ',', ' ');
    Field field;
    std::string kind;
    std::istringstream(text) >> field.at >> field.encoding.size >> field.encoding.is_big_endian >>
        field.described.start >> field.described.end >> field.unit >> kind;
    for (const SumKind& sum : sum_kinds()) {
        if (sum.name() == kind) field.sum = &sum;
    }
    const bool fits = field.at < input_size &&
                      field.encoding.size - 1 < std::min<std::size_t>(8, input_size - field.at) &&
                      field.described.start <= field.described.end &&
                      field.described.end <= input_size && field.unit - 1 < UINT8_MAX;
    return fits && (field.sum != nullptr || kind == kSizeKind) ? std::optional(field)
                                                               : std::nullopt;
}

}  // namespace

void SolvedInputs::load(std::uint64_t target, std::string_view text) {
    const std::scoped_lock held(mutex_);
    heading_ = fmt::format("branchfuzz solved 1 {:016x}", target);
    if (take_line(text) != heading_) return;
    while (!text.empty()) {
        const std::string_view line = take_line(text);
        std::uint64_t hash = 0;
        const auto [end, error] = std::from_chars(line.begin(), line.end(), hash, 16);
        if (error == std::errc()) lines_[hash] = {end, line.end()};
    }
}

std::optional<std::string> SolvedInputs::save_if_changed() {
    const std::scoped_lock held(mutex_);
    if (heading_.empty() || !has_changed_.exchange(false)) return std::nullopt;
    std::string text = heading_ + '\n';
    for (const auto& [hash, fields] : lines_) text += fmt::format("{:016x}{}\n", hash, fields);
    return text;
}

void SolvedInputs::add(ByteView input, const Layout& layout) {
    // Such sums are known by their compares, which have no names that last.
    if (layout.has_other_sums) return;
    std::string text;
    for (const Field& field : layout.fields) {
        text +=
            fmt::format(" {},{},{:d},{},{},{},{}", field.at, field.encoding.size,
                        field.encoding.is_big_endian, field.described.start, field.described.end,
                        field.unit, field.sum != nullptr ? field.sum->name() : kSizeKind);
    }
    const std::uint64_t hash = hash_bytes(input);
    const std::scoped_lock held(mutex_);
    lines_[hash] = std::move(text);
    has_changed_ = true;
}

std::optional<Layout> SolvedInputs::find(ByteView input) const {
    const std::uint64_t hash = hash_bytes(input);
    const std::scoped_lock held(mutex_);
    const auto found = lines_.find(hash);
    if (found == lines_.end()) return std::nullopt;
    Layout layout;
    std::istringstream words(found->second);
    for (std::string word; words >> word;) {
        const std::optional<Field> field = parse_field(word, input.size());
        if (!field || layout.fields.size() == Layout::kMostFields) return std::nullopt;
        layout.fields.push_back(*field);
    }
    return layout;
}

}  // namespace branchfuzz
