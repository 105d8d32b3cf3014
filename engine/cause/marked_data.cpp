#include "engine/cause/marked_data.h"

#include <algorithm>
#include <bit>

namespace branchfuzz {
namespace {

using RecordKind = abi::FlowRecord::Kind;

std::uint64_t low_bits(unsigned count) {
    return count >= 64 ? UINT64_MAX : (std::uint64_t{1} << count) - 1;
}

std::uint64_t rotated_left(std::uint64_t bits, unsigned width, unsigned by) {
    return by % width == 0 ? bits : (bits << (by % width)) | (bits >> (width - (by % width)));
}

/// The bits of a result that marks on `bits` of its operand go to; or backwards, the reverse.
std::uint64_t bits_after(const Link& link, std::uint64_t bits, std::uint64_t note,
                         bool is_forward) {
    const unsigned width = link.to.size * 8U;
    const auto count = static_cast<unsigned>(link.count == Link::kNoted ? note : link.count) %
                       std::max(width, 32U);
    const std::uint64_t sign = std::uint64_t{1} << (width - 1);
    const std::uint64_t filled = ~(low_bits(width) >> count);
    switch (link.rule) {
        case Link::Rule::carry:
            return is_forward ? ~low_bits(std::countr_zero(bits)) : low_bits(std::bit_width(bits));
        case Link::Rule::shift_left: return is_forward ? bits << count : bits >> count;
        case Link::Rule::shift_right: return is_forward ? bits >> count : bits << count;
        case Link::Rule::shift_signed:
            return is_forward ? (bits >> count) | ((bits & sign) != 0 ? filled : 0)
                              : (bits << count) | ((bits & filled) != 0 ? sign : 0);
        case Link::Rule::rotate_left:
            return rotated_left(bits, width, is_forward ? count : (4 * width) - count);
        case Link::Rule::rotate_right:
            return rotated_left(bits, width, is_forward ? (4 * width) - count : count);
        default: break;
    }
    const std::uint64_t lowest = note != 0 ? note & -note : UINT64_MAX;
    return !is_forward ? lowest : (bits & lowest) != 0 ? UINT64_MAX : 0;
}

/// Those of byte `index` of one side of a link.
std::uint8_t bits_of_side(const Link& link, bool is_operand, unsigned index) {
    if (is_operand || link.rule == Link::Rule::copy)
        return index < 8 ? link.mask >> (index * 8) : 0xff;
    return link.count != 0 ? link.count : 0xff;
}

}  // namespace

bool MarkedData::is_empty() const {
    return words_.empty() && std::ranges::all_of(threads_, [](const auto& entry) {
               const Thread& thread = entry.second;
               return thread.now.units == 0 &&
                      (!thread.interrupted || thread.interrupted->units == 0);
           });
}

Mark MarkedData::register_mark(unsigned offset, unsigned size) const {
    Mark all;
    if ((thread_->now.units & register_file::unit_of(offset)) == 0) return all;
    for (const Mark& each : std::span(thread_->now.marks).subspan(offset, size)) all |= each;
    return all;
}

void MarkedData::mark_register(unsigned offset, unsigned size, const Mark& mark) {
    for (Mark& each : std::span(thread_->now.marks).subspan(offset, size)) each |= mark;
    thread_->now.units |= register_file::unit_of(offset);
}

void MarkedData::mark_memory(std::uint64_t address, const Mark& mark) {
    const auto [word, is_new] = words_.try_emplace(address / 8);
    if (is_new) ++filter_[address / 8 % kFilterSize];
    word->second[address % 8] |= mark;
}

std::map<std::uint64_t, Mark> MarkedData::marks_in(std::uint64_t address,
                                                   std::uint64_t size) const {
    std::map<std::uint64_t, Mark> found;
    const auto add = [&](const auto& word) {
        for (unsigned i = 0; i < word.second.size(); ++i) {
            const std::uint64_t at = (word.first * 8) + i;
            if (word.second[i].bits != 0 && at - address < size) found.emplace(at, word.second[i]);
        }
    };
    if (size / 8 > words_.size()) {
        std::ranges::for_each(words_, add);
        return found;
    }
    for (std::uint64_t i = 0; i <= (size / 8) + 1; ++i) {
        if (const auto word = words_.find((address / 8) + i); word != words_.end()) add(*word);
    }
    return found;
}

std::map<std::uint64_t, Mark> MarkedData::take_memory(std::uint64_t address, std::uint64_t size) {
    std::map<std::uint64_t, Mark> taken = marks_in(address, size);
    for (const auto& [at, mark] : taken) clear_memory(at, 1);
    return taken;
}

/// For a few bytes.
void MarkedData::clear_memory(std::uint64_t address, std::uint64_t size) {
    for (std::uint64_t done = 0; done < size;) {
        const std::uint64_t at = address + done;
        const std::uint64_t count = std::min(size - done, 8 - (at % 8));
        done += count;
        const auto word = filter_[at / 8 % kFilterSize] != 0 ? words_.find(at / 8) : words_.end();
        if (word == words_.end()) continue;
        std::fill_n(word->second.begin() + (at % 8), count, Mark{});
        if (std::ranges::any_of(word->second, &Mark::bits)) continue;
        words_.erase(word);
        --filter_[at / 8 % kFilterSize];
    }
}

/// Nothing for a byte that the instruction has not accessed.
std::optional<MarkedData::Spot> MarkedData::spot_of(Part part, unsigned index) const {
    const unsigned offset = part.offset + index;
    if (!part.is_memory()) return Spot{false, offset};
    const abi::FlowRecord* const access = accesses_[static_cast<std::size_t>(part.space)];
    const bool is_masked_out = effects_->masked_lane != 0 && note_ &&
                               (*note_ >> (offset / effects_->masked_lane) & 1) == 0;
    if (access == nullptr || is_masked_out) return std::nullopt;
    return Spot{true, access->value + offset};
}

/// Null if it has none.
const Mark* MarkedData::mark_at(Part part, unsigned index) const {
    const std::optional<Spot> spot = spot_of(part, index);
    const Mark* mark = nullptr;
    if (spot && !spot->is_memory) {
        mark = &thread_->now.marks.at(spot->at);
    } else if (spot && filter_[spot->at / 8 % kFilterSize] != 0) {
        if (const auto word = words_.find(spot->at / 8); word != words_.end())
            mark = &word->second[spot->at % 8];
    }
    return mark != nullptr && mark->bits != 0 ? mark : nullptr;
}

void MarkedData::send(Part part, unsigned index, const Mark& mark) {
    const std::optional<Spot> spot = mark.bits != 0 ? spot_of(part, index) : std::nullopt;
    if (!spot) return;
    sent_.emplace_back(*spot, mark);
    passage_.has_marks = true;
    passage_.tags |= mark.tags;
    if (part.is_memory()) passage_.marks_access[static_cast<std::size_t>(part.space)] = true;
}

void MarkedData::follow(const Link& link) {
    const Part from = is_forward_ ? link.from : link.to;
    const Part to = is_forward_ ? link.to : link.from;
    if (!from.is_memory() && (thread_->now.units & register_file::unit_of(from.offset)) == 0)
        return;
    if (link.rule != Link::Rule::copy && link.rule != Link::Rule::mix)
        return follow_bits(link, from, to);
    Mark all;
    for (unsigned i = 0; i < from.size; ++i) {
        const Mark* const mark = mark_at(from, i);
        const std::uint8_t bits =
            mark != nullptr ? mark->bits & bits_of_side(link, is_forward_, i) : 0;
        if (bits == 0) continue;
        link.rule == Link::Rule::copy ? send(to, i, {bits, mark->tags}) : void(all |= *mark);
    }
    for (unsigned i = 0; i < to.size && all.bits != 0; ++i)
        send(to, i, {bits_of_side(link, !is_forward_, i), all.tags});
}

void MarkedData::follow_bits(const Link& link, Part from, Part to) {
    std::uint64_t bits = 0;
    Tags tags;
    for (unsigned i = 0; i < std::min<unsigned>(from.size, sizeof bits); ++i) {
        if (const Mark* const mark = mark_at(from, i)) {
            bits |= std::uint64_t{mark->bits} << (i * 8);
            tags |= mark->tags;
        }
    }
    if (bits == 0) return;
    bits = bits_after(link, bits, note_.value_or(0), is_forward_);
    for (unsigned i = 0; i < std::min<unsigned>(to.size, sizeof bits); ++i)
        send(to, i, {static_cast<std::uint8_t>(bits >> (i * 8)), tags});
}

void MarkedData::follow_repeated(Effects::Kind kind) {
    const abi::FlowRecord* const written = accesses_[0];
    const abi::FlowRecord* const read = accesses_[1];
    // What is stored again and again is taken to be as good as a constant, going forwards.
    if (written == nullptr || (read == nullptr && is_forward_)) return;
    const abi::FlowRecord& from = is_forward_ ? *read : *written;
    for (const auto& [at, mark] : marks_in(from.value, from.size())) {
        passage_.has_marks = passage_.leaves_memory = true;
        passage_.tags |= mark.tags;
        if (kind == Effects::Kind::repeats_store || read == nullptr) {
            sent_.emplace_back(Spot{false, 0}, mark);
        } else {
            passage_.marks_access[is_forward_ ? 0 : 1] = true;
            sent_.emplace_back(Spot{true, (is_forward_ ? written : read)->value + at - from.value},
                               mark);
        }
    }
}

MarkedData::Passage MarkedData::begin(const Effects& effects, Records records) {
    static const Effects kNothing;
    accesses_ = {};
    note_.reset();
    for (const abi::FlowRecord& record : records) {
        if (record.kind() == RecordKind::note) note_ = record.value;
        if (record.is_access()) accesses_[accesses_[0] == nullptr ? 0 : 1] = &record;
    }
    effects_ = effects.kind == Effects::Kind::may_move && note_ ? &kNothing : &effects;
    passage_ = {};
    sent_.clear();
    for (const Link& link : effects_->links) follow(link);
    if (effects.kind == Effects::Kind::repeats_move || effects.kind == Effects::Kind::repeats_store)
        follow_repeated(effects.kind);
    for (const Part part : is_forward_ ? std::span<const Part>() : effects_->overwritten) {
        for (unsigned i = 0; i < part.size; ++i) {
            const Mark* const mark = mark_at(part, i);
            if (mark == nullptr) continue;
            passage_.has_marks = true;
            passage_.tags |= mark->tags;
            passage_.leaves_memory = passage_.leaves_memory || part.is_memory();
        }
    }
    return passage_;
}

void MarkedData::clear(Part part) {
    if (part.is_memory()) {
        const unsigned piece = effects_->masked_lane != 0 ? effects_->masked_lane : part.size;
        for (unsigned i = 0; i < part.size; i += piece) {
            if (const std::optional<Spot> spot = spot_of(part, i)) clear_memory(spot->at, piece);
        }
        return;
    }
    Registers& registers = thread_->now;
    const std::uint64_t unit = register_file::unit_of(part.offset);
    if ((registers.units & unit) == 0) return;
    std::fill_n(registers.marks.begin() + part.offset, part.size, Mark{});
    const unsigned size = part.offset < register_file::kVectors ? 8 : 64;
    if (std::ranges::none_of(std::span(registers.marks).subspan(part.offset / size * size, size),
                             &Mark::bits))
        registers.units &= ~unit;
}

void MarkedData::finish(const Tags& tags) {
    for (const Part part : effects_->overwritten) clear(part);
    const bool repeats = effects_->kind == Effects::Kind::repeats_move ||
                         effects_->kind == Effects::Kind::repeats_store;
    if (repeats && accesses_[0] != nullptr) take_memory(accesses_[0]->value, accesses_[0]->size());
    for (auto& [spot, mark] : sent_) {
        mark.tags |= tags;
        spot.is_memory ? mark_memory(spot.at, mark) : mark_register(spot.at, 1, mark);
    }
}

/// `from` is 0 if the new bytes are no copy.
void MarkedData::copy(std::uint64_t to, std::uint64_t from, std::uint64_t size) {
    const std::map<std::uint64_t, Mark> moved =
        from == 0 ? std::map<std::uint64_t, Mark>() : marks_in(is_forward_ ? from : to, size);
    take_memory(to, size);
    for (const auto& [at, mark] : moved)
        mark_memory(is_forward_ ? at + to - from : at + from - to, mark);
}

void MarkedData::pass_record(Records records, std::size_t index) {
    const abi::FlowRecord& record = records[index];
    if (record.kind() == RecordKind::fill) {
        const bool is_copy =
            index + 1 < records.size() && records[index + 1].kind() == RecordKind::source;
        copy(record.value, is_copy ? records[index + 1].value : 0, record.size());
    } else if (record.kind() == RecordKind::registers) {
        select(record.pc);
        for (unsigned number = 0; number < 16; ++number) {
            if ((record.value >> number & 1) != 0) clear(Part{}.piece(number * 8, 8));
        }
    } else if (record.kind() == RecordKind::signal) {
        // The kernel keeps the registers while the handler runs.
        select(record.pc);
        if ((record.value == abi::FlowRecord::kReturn) != is_forward_) {
            thread_->interrupted = std::make_unique<Registers>(thread_->now);
            if (!is_forward_) thread_->now = {};
        } else if (thread_->interrupted) {
            thread_->now = *std::exchange(thread_->interrupted, nullptr);
        }
    }
}

void MarkedData::pass_kernel(Records records) {
    for (std::size_t i = 0; i < records.size(); ++i)
        pass_record(records, is_forward_ ? i : records.size() - 1 - i);
}

}  // namespace branchfuzz
