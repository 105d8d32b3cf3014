#include "engine/edit/mutant.h"

namespace branchfuzz {
namespace {

/// `field` is as it is now, and has described `earlier` bytes.
void follow_size(Bytes& data, const Field& field, std::size_t earlier) {
    if (field.sum != nullptr || field.described.size() == earlier) return;
    const std::uint64_t step = (field.described.size() / field.unit) - (earlier / field.unit);
    field.encoding.store(field.encoding.load(&data[field.at]) + step, &data[field.at]);
}

/// `grows` says whether the new bytes join what a field describes.
template <typename Grows>
void insert_bytes(Mutant& mutant, std::size_t at, ByteView bytes, Grows grows) {
    mutant.data.insert(mutant.data.begin() + static_cast<long>(at), bytes.begin(), bytes.end());
    std::erase_if(mutant.layout.fields,
                  [&](const Field& field) { return field.place().overlaps({at, at}); });
    for (Field& field : mutant.layout.fields) {
        Stretch& described = field.described;
        const std::size_t earlier = described.size();
        if (grows(field) || described.overlaps({at, at})) {
            described.end += bytes.size();
        } else if (described.start >= at) {
            described = {described.start + bytes.size(), described.end + bytes.size()};
        }
        if (field.at >= at) field.at += bytes.size();
        follow_size(mutant.data, field, earlier);
    }
}

}  // namespace

void Mutant::replace(std::size_t at, std::size_t removed, ByteView bytes) {
    at = std::min(at, data.size());
    removed = std::min(removed, data.size() - at);
    const std::size_t common = std::min(removed, bytes.size());
    std::ranges::copy(bytes.first(common), data.begin() + static_cast<long>(at));
    if (removed > common) erase({at + common, at + removed});
    if (bytes.size() > common) insert(at + common, bytes.subspan(common));
}

void Mutant::insert(std::size_t at, ByteView bytes) {
    insert_bytes(*this, at, bytes, [&](const Field& field) { return field.described.end == at; });
}

void Mutant::erase(Stretch stretch) {
    data.erase(data.begin() + static_cast<long>(stretch.start),
               data.begin() + static_cast<long>(stretch.end));
    std::erase_if(layout.fields,
                  [&](const Field& field) { return field.place().overlaps(stretch); });
    const auto moved = [&](std::size_t at) {
        return at - (std::clamp(at, stretch.start, stretch.end) - stretch.start);
    };
    for (Field& field : layout.fields) {
        const std::size_t earlier = field.described.size();
        field.at = moved(field.at);
        field.described = {moved(field.described.start), moved(field.described.end)};
        follow_size(data, field, earlier);
    }
}

void Mutant::insert_before(Stretch record, ByteView other, const Layout& others, Stretch piece) {
    insert_bytes(*this, record.start, piece.in(other), [&](const Field& field) {
        return field.described.holds(record) && !record.holds(field.place());
    });
    const std::size_t shift = record.start - piece.start;
    auto next = layout.fields.begin();
    for (Field field : others.fields) {
        if (!piece.holds(field.place()) || !piece.holds(field.described) ||
            layout.fields.size() >= Layout::kMostFields)
            continue;
        field.at += shift;
        field.described = {field.described.start + shift, field.described.end + shift};
        next = layout.fields.insert(next, field) + 1;
    }
}

void Mutant::resize(Field field, std::size_t size) {
    const Stretch described = field.described;
    if (size <= described.size()) return erase({described.start + size, described.end});
    // Its last element is the likeliest to be valid.
    const std::size_t period = std::min(field.unit, described.size());
    Bytes added(size - described.size());
    for (std::size_t i = 0; period != 0 && i < added.size(); ++i)
        added[i] = data[described.end - period + (i % period)];
    insert(described.end, added);
}

void Mutant::mend_sums() {
    for (const Field& field : layout.fields) {
        if (field.sum != nullptr)
            field.encoding.store(field.sum->of(field.described.in(data)), &data[field.at]);
    }
}

Mutant Mutant::with(const Patch& patch) const {
    Mutant changed{{}, layout};
    changed.data.reserve(data.size() + patch.bytes.size());
    changed.data = data;
    changed.replace(patch.at, patch.removed, patch.bytes);
    changed.mend_sums();
    return changed;
}

std::vector<ByteView> views_of(std::span<const Mutant> mutants) {
    std::vector<ByteView> views;
    views.reserve(mutants.size());
    for (const Mutant& mutant : mutants) views.emplace_back(mutant.data);
    return views;
}

}  // namespace branchfuzz
