#include "engine/mutate/record_mutator.h"

namespace branchfuzz {
namespace {

/// Whether the field leads a record: it lies at the start of what it measures, or just before.
bool leads_record(const Field& field) {
    constexpr std::size_t kLongestHeader = 16;
    return field.sum == nullptr && field.at <= field.described.start + kLongestHeader &&
           field.described.start <= field.at + kLongestHeader && field.at < field.described.end;
}

/// Whether `next` leads the record after that of `field`.
bool is_next_record(const Field& field, const Field& next) {
    constexpr std::size_t kLongestGap = 16;
    return leads_record(next) && next.encoding == field.encoding &&
           next.at - field.described.end <= kLongestGap;
}

/// `tag` is a guess at how many of its bytes come before its length.
Stretch record_of(const Field& field, const Layout& layout, std::size_t tag) {
    if (!leads_record(field)) return field.described;
    std::size_t end = std::max(field.described.end, field.place().end);
    for (const Field& other : layout.fields) {
        if (other.place().end <= field.at) tag = std::min(tag, field.at - other.place().end);
        if (other.described.end <= field.at) tag = std::min(tag, field.at - other.described.end);
    }
    for (const Field& other : layout.fields) {
        if (other.sum != nullptr && other.at == field.described.end &&
            other.described.start + tag >= field.at)
            end = other.place().end;
    }
    for (const Field& next : layout.fields) {
        if (next.at < end || !is_next_record(field, next)) continue;
        tag = std::min(tag, next.at - end);
        end = next.at - tag;
        break;
    }
    return {field.at - std::min(tag, field.at), end};
}

/// A byte just before the list of records that `field` is in, which has their number; or null.
std::uint8_t* find_record_count(Mutant& mutant, const Field& field) {
    constexpr std::size_t kReach = 16;
    const std::vector<Field>& fields = mutant.layout.fields;
    std::size_t count = 1;
    const auto walk = [&](auto is_neighbour) {
        for (const Field* at = &field;; ++count) {
            const auto found = std::ranges::find_if(
                fields, [&](const Field& other) { return is_neighbour(*at, other); });
            if (found == fields.end()) return at->at;
            at = &*found;
        }
    };
    walk([](const Field& at, const Field& next) {
        return next.at > at.at && is_next_record(at, next);
    });
    const std::size_t first = walk([](const Field& at, const Field& before) {
        return before.at < at.at && leads_record(before) && is_next_record(before, at);
    });
    for (std::size_t back = 1; back <= std::min(first, kReach); ++back) {
        const std::size_t at = first - back;
        if (mutant.data[at] == count && !mutant.layout.has_field_in({at, at + 1}))
            return &mutant.data[at];
    }
    return nullptr;
}

}  // namespace

bool RecordMutator::suits(const Parent& parent) const {
    return std::ranges::any_of(parent.layout.fields,
                               [](const Field& field) { return field.sum == nullptr; });
}

void RecordMutator::mutate(const Parent& parent, std::span<const Parent> donors,
                           std::vector<Mutant>& mutants) {
    for (Mutant& mutant : mutants) {
        mutant.assign(parent.data, parent.layout);
        for (std::size_t left = random_.small(3); left > 0 && mutant.data.size() <= largest_;
             --left)
            change(mutant, donors.empty() || random_.one_in(4) ? parent : random_.pick(donors));
        complete(mutant, parent, largest_);
    }
}

std::optional<Field> RecordMutator::choose_size(const Layout& layout) {
    for (int tries = 0; tries < 8 && !layout.fields.empty(); ++tries) {
        const Field& field = random_.pick(layout.fields);
        if (field.sum == nullptr) return field;
    }
    return std::nullopt;
}

void RecordMutator::change(Mutant& mutant, const Parent& source) {
    const std::optional<Field> field = choose_size(mutant.layout);
    const std::optional<Field> other = choose_size(source.layout);
    if (!field) return;
    const Stretch described = field->described;
    const std::size_t way = random_.below(other ? 6 : 2);
    if (way == 0)
        return mutant.resize(*field, described.size() + (random_.small(512) * field->unit));
    if (way == 1 || !other)
        return mutant.resize(*field,
                             random_.below((described.size() / field->unit) + 1) * field->unit);
    if (way == 2)
        return mutant.replace(described.start, described.size(), other->described.in(source.data));

    constexpr std::array<std::size_t, 4> kTags{0, 1, 2, 4};
    const std::size_t tag = random_.pick(kTags);
    Stretch record = record_of(*field, mutant.layout, tag);
    const bool adds = way != 3;
    const bool drops = way != 4;
    if (std::uint8_t* count =
            adds != drops && random_.one_in(2) ? find_record_count(mutant, *field) : nullptr)
        *count += adds ? 1 : -1;
    if (adds) {
        const Stretch piece = record_of(*other, source.layout, tag);
        mutant.insert_before(record, source.data, source.layout, piece);
        record = {record.start + piece.size(), record.end + piece.size()};
    }
    if (drops) mutant.erase(record);
}

}  // namespace branchfuzz
