#include "tracer/runtime/kernel/memory/address_space.h"

#include <sys/mman.h>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {

AddressSpace::AddressSpace(Arena& arena) : arena_(arena) {
    serve::MemoryMap map;
    while (const auto mapping = map.next()) {
        const Range range{mapping->start, mapping->end};
        if (mapping->path == "[stack]") first_stack_ = range;
        if (mapping->path.starts_with('[') && mapping->path != "[heap]") {
            given_by_linux_.add(range);
        } else {
            own_memory_.add(range);
            own_size_ += range.size();
        }
    }
    own_memory_.add(Arena::kParking);
}

void AddressSpace::clear() {
    constexpr Range kAll{0, (Address{1} << 47) - abi::kPageSize};
    own_memory_.for_each_gap(kAll, [&](Range gap) {
        given_by_linux_.for_each_gap(gap,
                                     [](Range part) { sys(SYS_munmap, part.start, part.size()); });
    });
    sys(SYS_mprotect, first_stack_.start, first_stack_.size(), PROT_READ | PROT_WRITE);
    sys(SYS_madvise, first_stack_.start, first_stack_.size(), MADV_DONTNEED);
    layout_.code_change = 0;
    layout_.dropped_by_fork.clear();
    layout_.wiped_by_fork.clear();
}

void AddressSpace::share() {
    if (!std::exchange(is_shared_, true)) lock_.lock();
}

Thread* AddressSpace::claim_thread() {
    Thread* thread = nullptr;
    if (!free_threads_.empty()) {
        thread = free_threads_.end()[-1];
        free_threads_.erase(free_threads_.end() - 1);
    } else if (!threads_.is_full()) {
        constexpr std::size_t kSize = kLogOffset + kLogSize;
        thread = static_cast<Thread*>(arena_.allocate(kSize + abi::kPageSize, abi::kPageSize));
        if (thread == nullptr) return nullptr;
        sys(SYS_mprotect, abi::to_word(thread) + kSize, abi::kPageSize, PROT_NONE);
        threads_.add(thread);
    }
    if (thread != nullptr) thread->reset();
    return thread;
}

void AddressSpace::release(Thread& thread) {
    free_threads_.add(&thread);
}

void AddressSpace::keep_only(std::span<Thread* const> threads) {
    for (Thread* thread : threads_) thread->has_ended = true;
    for (Thread* thread : threads) thread->has_ended = false;
    free_threads_.clear();
    for (Thread* thread : threads_) {
        if (thread->has_ended) free_threads_.add(thread);
    }
}

AddressSpace::TaskSlot* AddressSpace::claim_task() {
    for (TaskSlot* slot : tasks_) {
        if (slot->is_free.exchange(false)) return slot;
    }
    auto* const stacks = static_cast<std::uint8_t*>(
        arena_.allocate(HostTask::kStacksSize + sizeof(TaskSlot), abi::kPageSize));
    if (stacks == nullptr || tasks_.is_full()) return nullptr;
    return tasks_.add(
        std::construct_at(reinterpret_cast<TaskSlot*>(stacks + HostTask::kStacksSize)));
}

void AddressSpace::keep_only(HostTask& task) {
    for (TaskSlot* slot : tasks_) slot->is_free = &slot->task != &task;
    unlock();
    is_shared_ = false;
}

}  // namespace branchfuzz::runtime
