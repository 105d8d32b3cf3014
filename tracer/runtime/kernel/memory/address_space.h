#pragma once

#include "tracer/runtime/kernel/memory/arena.h"
#include "tracer/runtime/kernel/memory/range_list.h"
#include "tracer/runtime/kernel/process/process_table.h"
#include "tracer/runtime/kernel/threads/host_task.h"
#include "tracer/runtime/machine/lock.h"

namespace branchfuzz::runtime {

namespace process {
class HeadStart;
}

/// What the kernel knows of the guest's mappings beyond what Linux does. Plain data.
struct MemoryLayout {
    Range heap;
    /// The native CPU's last change to the code (abi/door.h).
    std::uint32_t code_change = 0;
    /// Linux is not told of MADV_DONTFORK and MADV_WIPEONFORK, since every run is a fork.
    RangeList dropped_by_fork;
    RangeList wiped_by_fork;
};

/// What all who run in one memory share: a process's threads, and a child of vfork.
class AddressSpace {
public:
    /// Whatever is mapped by now, but for the stack and the vDSO, is the runtime's.
    explicit AddressSpace(Arena& arena);

    Arena& arena() { return arena_; }
    MemoryLayout& layout() { return layout_; }
    /// To the guest this memory is neither free nor mapped.
    [[nodiscard]] const RangeList& own_memory() const { return own_memory_; }
    /// How much of the process's address space the runtime has mapped; the same after an execve.
    [[nodiscard]] std::uint64_t own_size() const { return own_size_; }
    void add_own_size(std::uint64_t size) { own_size_ += size; }

    /// Gives `range` to the guest, though the runtime had reserved it.
    void disown(Range range) { own_memory_.remove(range); }
    void take_back(Range range) { own_memory_.add(range); }

    /// The stack that Linux gave the process, before it grew.
    [[nodiscard]] Range first_stack() const { return first_stack_; }
    /// Unmaps all of the guest's memory, and leaves that stack empty.
    void clear();

    /// The lock is held whenever the runtime runs, and not while the guest does or Linux blocks. It
    /// costs nothing until `share` is called, by its holder, for a second task that runs alongside.
    void lock() {
        if (is_shared_) lock_.lock();
    }
    void unlock() {
        if (is_shared_) lock_.unlock();
    }
    void share();
    [[nodiscard]] bool is_shared() const { return is_shared_; }

    /// Null if there is no memory.
    Thread* claim_thread();
    void release(Thread& thread);
    /// Makes exactly these threads the claimed ones.
    void keep_only(std::span<Thread* const> threads);

    /// A host task, and room for what only some of them need.
    struct TaskSlot {
        HostTask task;
        /// Set once its stacks are no longer in use.
        std::atomic<bool> is_free;
        /// The kernel of the task's process.
        Kernel* kernel;
        /// Where a new process that borrows this memory is to put its id.
        ProcessRecord* record;
        Address id_address;
        /// A descriptor of the runtime's that it has inherited, and is to close.
        int inherited = -1;
        /// What it has done before it had a task; may be null.
        process::HeadStart* head_start;
        /// For that of a process that borrows this memory, and for an execve's environment.
        void* kernel_storage;
        void* exec_storage;
    };
    TaskSlot* claim_task();
    static TaskSlot& slot_of(HostTask& task) { return reinterpret_cast<TaskSlot&>(task); }
    /// In a fork, where the calling task is the only one.
    void keep_only(HostTask& task);

private:
    static constexpr std::size_t kMostThreads = 1U << 14;

    Arena& arena_;
    std::uint64_t own_size_ = 0;
    bool is_shared_ = false;
    Lock lock_;
    Table<TaskSlot*, kMostThreads> tasks_;
    Table<Thread*, kMostThreads> threads_;
    Table<Thread*, kMostThreads> free_threads_;
    Range first_stack_;
    /// That stack and the vDSO.
    RangeList given_by_linux_;
    RangeList own_memory_;
    MemoryLayout layout_;
};

}  // namespace branchfuzz::runtime
