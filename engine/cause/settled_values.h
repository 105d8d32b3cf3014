#pragma once

#include <array>
#include <unordered_map>

#include "engine/cause/history_code.h"

namespace branchfuzz {

/// Follows a history forwards, and tells which values are *settled*: no input could have made them
/// otherwise. Those are what the program had before its first use of the input, such as its
/// options, and what is copied or computed from that alone.
///
/// Any other value is *open*. That includes each constant that the program's own code sets later,
/// since the input may have led it there. It is coarse: a register is open or settled as a whole.
class SettledValues {
public:
    /// The history must be at its start.
    explicit SettledValues(History& history);

    [[nodiscard]] bool has_used_input() const { return has_used_input_; }
    /// Whether no byte of an access that has yet to be passed is open.
    [[nodiscard]] bool is_settled(const FlowRecord& access);
    /// Whether what the thread's last branch has acted on is.
    [[nodiscard]] bool is_subject_settled() const;

    /// The input has chosen where `store` writes, so any entry near it could have been written.
    void doubt_table_of(const FlowRecord& store);
    void pass_kernel(std::span<const FlowRecord> records);
    /// For each stretch, before its instructions.
    void select(std::uint32_t slot, bool is_own);
    void pass(const HistoryCode::Executed& executed);

private:
    /// Memory that nothing has written to may be a table, whose entry is as open as its address.
    enum State : std::uint8_t { kUntouched = 0, kSettled = 1, kOpen = 2 };
    using Page = std::array<State, abi::kPageSize>;

    struct Thread {
        /// As `register_file::unit_of` has them.
        std::uint64_t open_units = 0;
        /// The input may have decided that the running code runs. In a library that holds only once
        /// the library has branched on an open value, so that the answer of getenv is settled.
        bool is_steered = false;
    };

    Page& page_of(std::uint64_t address);
    /// The states of the bytes, joined by `or`.
    unsigned state_of(std::uint64_t address, std::uint64_t size);
    void set(std::uint64_t address, std::uint64_t size, bool is_open);
    bool reads_open(const Effects::Access& how, const FlowRecord& access);
    [[nodiscard]] bool is_bulk_store(const Effects& effects, const FlowRecord& access) const;

    std::uint64_t stack_;
    /// The base of the lowest module, which is the program.
    std::uint64_t program_;
    bool has_used_input_ = false;
    bool is_own_ = false;
    std::unordered_map<std::uint32_t, Thread> threads_;
    Thread* thread_ = &threads_[0];
    std::unordered_map<std::uint64_t, Page> pages_;
    std::array<std::pair<std::uint64_t, Page*>, 64> recent_{};
};

}  // namespace branchfuzz
