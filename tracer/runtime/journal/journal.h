/// All that has happened to a process since its program was loaded, and that its own instructions
/// have not done. It is in private memory, so a fork's journal starts with its parent's.
#pragma once

#include "tracer/abi/history.h"
#include "tracer/runtime/kernel/memory/arena.h"

namespace branchfuzz::runtime::journal {

using Failure = abi::HistoryLink::Failure;

enum class EntryKind : std::uint32_t { bytes, copy, map, call, registers, vectors, gone, segment };

/// Memory gets the bytes that follow. If there is only one, it gets that in all of `range`.
struct NewBytes {
    static constexpr EntryKind kKind = EntryKind::bytes;
    Range range;
    /// Where they are a copy from, or 0.
    Address source;
};

/// Only for those who follow data: it changes no memory.
struct Copy {
    static constexpr EntryKind kKind = EntryKind::copy;
    Range range;
    Address source;
};

/// A private mapping of the file whose path follows, or of zeros if none does.
struct Map {
    static constexpr EntryKind kKind = EntryKind::map;
    Range range;
    int protection;
    int flags;
    std::uint64_t offset;
};

/// A munmap, mprotect, madvise or mremap to make again.
struct MappingCall {
    static constexpr EntryKind kKind = EntryKind::call;
    Syscall call;
};

/// A thread's new id and pc, and those of the other values that have a bit in `changed`.
struct NewRegisters {
    static constexpr EntryKind kKind = EntryKind::registers;
    static constexpr std::uint32_t kFlags = 1U << 16;
    std::uint32_t slot;
    pid_t tid;
    std::uint32_t changed;
    bool is_signal_return;
    Address pc;
    std::uint64_t flags;
    std::uint64_t fs_base;
    abi::Registers registers;
};

/// A VectorState follows.
struct NewVectors {
    static constexpr EntryKind kKind = EntryKind::vectors;
    std::uint32_t slot;
};

struct ThreadGone {
    static constexpr EntryKind kKind = EntryKind::gone;
    std::uint32_t slot;
};

/// A thread runs, up to `end`.
struct Segment {
    static constexpr EntryKind kKind = EntryKind::segment;
    std::uint32_t slot;
    /// Unless 0, the segment is empty, and marks where the thread takes this signal.
    int signal;
    abi::Moment end;
    /// The instruction at the end belongs to it, and the runtime has carried that out.
    bool is_carried_out;
    /// At the end: a hash of the general registers, and rcx, which tells how far a repeated
    /// instruction had got.
    std::uint64_t check;
    std::uint64_t turns_left;
};

inline std::uint64_t check_of(const abi::Registers& registers) {
    std::uint64_t hash = 0;
    for (const std::uint64_t value : registers)
        hash = (std::rotl(hash, 29) ^ value) * 0x9e3779b97f4a7c15;
    return hash;
}

/// A kind, one of the structs above, and any bytes that follow that.
struct Entry {
    template <typename T>
    [[nodiscard]] T& as() {
        return *reinterpret_cast<T*>(this + 1);
    }
    template <typename T>
    [[nodiscard]] std::span<std::uint8_t> rest() {
        return {reinterpret_cast<std::uint8_t*>(&as<T>() + 1), size - sizeof(T)};
    }
    [[nodiscard]] Entry* next() { return this + 1 + ((size + sizeof(Entry) - 1) / sizeof(Entry)); }

    EntryKind kind;
    std::uint32_t size;
};

class Journal {
public:
    static constexpr std::size_t kCapacity = 1U << 30;

    explicit Journal(Arena& arena)
        : first_(static_cast<Entry*>(arena.allocate(kCapacity))), end_(first_) {
        CHECK(first_ != nullptr);
    }

    void clear() {
        end_ = first_;
        failure_ = Failure::none;
    }

    /// Once the journal has failed, each entry takes the place of the one before.
    template <typename T>
    T& add(const T& value, std::span<const std::uint8_t> rest = {}) {
        constexpr std::size_t kReserve = 4096;
        if (abi::to_word(end_) - abi::to_word(first_) + rest.size() > kCapacity - kReserve)
            fail(Failure::journal_full);
        if (failure_ != Failure::none) rest = {};
        Entry& entry = *end_ = {T::kKind, static_cast<std::uint32_t>(sizeof value + rest.size())};
        guarded_copy(entry.rest<T>().data(), rest.data(), rest.size());
        if (failure_ == Failure::none) end_ = entry.next();
        return entry.as<T>() = value;
    }

    void fail(Failure failure) { failure_ = failure; }
    [[nodiscard]] Failure failure() const { return failure_; }
    [[nodiscard]] Entry* begin() const { return first_; }
    [[nodiscard]] Entry* end() const { return end_; }

private:
    Entry* first_;
    Entry* end_;
    Failure failure_ = Failure::none;
};

/// The part of a Context that is the guest's.
struct GuestState {
    void take_from(const Context& context) {
        pc = context.pc;
        flags = context.flags;
        fs_base = context.guest_fs;
        registers = context.registers;
        vectors = context.vectors;
    }
    void give_to(Context& context) const {
        context.pc = pc;
        context.flags = flags;
        context.guest_fs = fs_base;
        context.registers = registers;
        context.vectors = vectors;
    }

    /// 0 if there is no such thread.
    pid_t tid;
    Address pc;
    std::uint64_t flags;
    std::uint64_t fs_base;
    abi::Registers registers;
    VectorState vectors;
};

constexpr std::size_t kMostSlots = 1U << 14;

}  // namespace branchfuzz::runtime::journal
