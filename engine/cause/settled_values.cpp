#include "engine/cause/settled_values.h"

#include <algorithm>
#include <cstring>

namespace branchfuzz {
namespace {

/// A longer access is followed only so far.
constexpr std::uint64_t kLongestFollowed = 1 << 20;

constexpr std::uint64_t kLargestModule = 256 << 20;

/// Whether its result is a count, which tells how often the program has come this way.
bool counts(const Effects& effects) {
    return std::ranges::any_of(effects.links, [](const Link& link) {
        return link.to == link.from && (link.rule == Link::Rule::carry || link.to.is_memory());
    });
}

/// Whether it is a `lea`, or a `mov` of a nearby address in code that has a fixed one. By those a
/// program finds its variables and texts.
bool takes_own_address(const HistoryCode::Instruction& instruction) {
    constexpr std::uint8_t kLea = 0x8d;
    constexpr std::uint8_t kMoveConstant = 0xb8;
    const Bytes& code = instruction.bytes;
    std::uint32_t constant = 0;
    if (code.size() == 1 + sizeof constant && (code[0] & ~7) == kMoveConstant) {
        std::memcpy(&constant, &code[1], sizeof constant);
        return constant - instruction.pc < kLargestModule;
    }
    return code.size() > 1 && code[1] == kLea;
}

}  // namespace

SettledValues::SettledValues(History& history)
    : stack_(history.running_thread().registers[abi::kStackPointer]),
      program_(history.modules().empty() ? 0 : history.modules().front().base) {}

void SettledValues::doubt_table_of(const FlowRecord& store) {
    const std::uint64_t reach =
        UINT8_MAX * std::min<std::uint64_t>(store.size(), sizeof store.value);
    for (std::uint64_t at = store.value - reach; at != store.value + reach + store.size(); ++at) {
        State& state = page_of(at)[at % abi::kPageSize];
        if (state == kUntouched) state = kOpen;
    }
}

SettledValues::Page& SettledValues::page_of(std::uint64_t address) {
    const std::uint64_t number = address / abi::kPageSize;
    auto& [known, page] = recent_[number % recent_.size()];
    if (page == nullptr || known != number) page = &pages_[known = number];
    return *page;
}

unsigned SettledValues::state_of(std::uint64_t address, std::uint64_t size) {
    unsigned state = kUntouched;
    for (std::uint64_t at = address; at - address < std::min(size, kLongestFollowed); ++at)
        state |= page_of(at)[at % abi::kPageSize];
    return state;
}

void SettledValues::set(std::uint64_t address, std::uint64_t size, bool is_open) {
    for (size = std::min(size, kLongestFollowed); size != 0;) {
        const std::uint64_t count = std::min(size, abi::kPageSize - (address % abi::kPageSize));
        std::fill_n(page_of(address).begin() + (address % abi::kPageSize), count,
                    is_open ? kOpen : kSettled);
        address += count;
        size -= count;
    }
}

bool SettledValues::is_settled(const FlowRecord& access) {
    return (state_of(access.value, access.size()) & kOpen) == 0;
}

bool SettledValues::is_subject_settled() const {
    return !has_used_input_ ||
           (thread_->open_units & register_file::unit_of(register_file::kSubject)) == 0;
}

void SettledValues::pass_kernel(std::span<const FlowRecord> records) {
    has_used_input_ = has_used_input_ || std::ranges::any_of(records, [](const FlowRecord& record) {
                          return record.kind() == FlowRecord::Kind::source &&
                                 record.value - abi::kInputAddress < abi::kStreamSize;
                      });
    if (!has_used_input_) return;
    for (const FlowRecord& record : records) {
        if (record.kind() == FlowRecord::Kind::fill) set(record.value, record.size(), true);
        if (record.kind() == FlowRecord::Kind::registers)
            threads_[record.pc].open_units |= record.value & 0xffff;
    }
}

void SettledValues::select(std::uint32_t slot, bool is_own) {
    thread_ = &threads_[slot];
    if (is_own || is_own_) thread_->is_steered = is_own && has_used_input_;
    is_own_ = is_own;
}

bool SettledValues::reads_open(const Effects::Access& how, const FlowRecord& access) {
    const unsigned state = state_of(access.value, access.size());
    return (state & kOpen) != 0 ||
           (state == kUntouched && (how.registers & thread_->open_units) != 0);
}

/// A block of the heap that is cleared beforehand holds the state of the work to come, and no
/// options.
bool SettledValues::is_bulk_store(const Effects& effects, const FlowRecord& access) const {
    constexpr std::uint64_t kStackSize = 8 << 20;
    return (access.size() > sizeof(std::uint64_t) ||
            effects.kind == Effects::Kind::repeats_store) &&
           stack_ - access.value > kStackSize && access.value - program_ > kLargestModule;
}

void SettledValues::pass(const HistoryCode::Executed& executed) {
    const Effects& effects = executed.instruction.effects;
    std::uint64_t& open_units = thread_->open_units;
    bool is_open = (effects.units_read & open_units) != 0;
    std::size_t index = 0;
    for (const FlowRecord& record : executed.records) {
        if (record.kind() == FlowRecord::Kind::note && effects.kind == Effects::Kind::may_move)
            is_open = is_open || (effects.units_written & open_units) != 0;
        if (!record.is_access() || index == effects.accesses.size()) continue;
        is_open = is_open || (record.reads() && reads_open(effects.accesses[index], record));
        ++index;
    }
    if (effects.kind == Effects::Kind::may_move)
        is_open = is_open || (open_units & register_file::unit_of(register_file::kFlags)) != 0;
    if (thread_->is_steered && !is_open) {
        is_open =
            effects.links.empty() ? !takes_own_address(executed.instruction) : counts(effects);
    }
    is_open = is_open && has_used_input_;
    if (effects.kind == Effects::Kind::decides && is_open) thread_->is_steered = true;

    open_units = is_open ? open_units | effects.units_written : open_units & ~effects.units_written;
    for (const FlowRecord& record : executed.records) {
        if (record.writes())
            set(record.value, record.size(),
                is_open || (!has_used_input_ && is_bulk_store(effects, record)));
    }
}

}  // namespace branchfuzz
