/// Containers whose memory is the code cache's, since the runtime has no heap.
#pragma once

#include <bit>
#include <cstddef>
#include <span>

#include "tracer/runtime/translate/code_cache.h"

namespace branchfuzz::runtime {

/// A list, newest first.
template <typename T>
class List {
    struct Node {
        T value;
        Node* next;
    };

public:
    struct Iterator {
        T& operator*() const { return node->value; }
        void operator++() { node = node->next; }
        bool operator==(const Iterator&) const = default;
        Node* node;
    };

    T& add(CodeCache& cache, const T& value) {
        head_ = &cache.make(Node{value, head_});
        return head_->value;
    }

    template <typename Predicate>
    void remove_if(Predicate is_unwanted) {
        for (Node** link = &head_; *link != nullptr;) {
            if (is_unwanted((*link)->value)) {
                *link = (*link)->next;
            } else {
                link = &(*link)->next;
            }
        }
    }

    [[nodiscard]] Iterator begin() const { return {head_}; }
    [[nodiscard]] Iterator end() const { return {nullptr}; }

private:
    Node* head_ = nullptr;
};

/// Records by the guest address in their `pc`.
template <typename T>
class AddressTable {
public:
    [[nodiscard]] T* find(Address pc) const { return slots_.empty() ? nullptr : slot(pc); }

    /// `record.pc` must be new.
    T& add(CodeCache& cache, const T& record) {
        if (++size_ * 2 > slots_.size()) grow(cache);
        return *(slot(record.pc) = &cache.make(record));
    }

    template <typename Visit>
    void for_each(Visit visit) const {
        for (T* record : slots_) {
            if (record != nullptr) visit(*record);
        }
    }

private:
    [[nodiscard]] T*& slot(Address pc) const {
        const std::size_t mask = slots_.size() - 1;
        std::size_t index = (pc * 0x9e3779b97f4a7c15) >> std::countl_zero(mask);
        while (slots_[index] != nullptr && slots_[index]->pc != pc) index = (index + 1) & mask;
        return slots_[index];
    }

    void grow(CodeCache& cache) {
        const std::span<T*> old = slots_;
        const std::size_t count = std::max<std::size_t>(16, old.size() * 2);
        slots_ = {static_cast<T**>(cache.allocate(count * sizeof(void*), alignof(void*))), count};
        for (T* record : old) {
            if (record != nullptr) slot(record->pc) = record;
        }
    }

    std::span<T*> slots_;
    std::size_t size_ = 0;
};

}  // namespace branchfuzz::runtime
