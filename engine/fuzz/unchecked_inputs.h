#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "engine/store/shelf.h"

namespace branchfuzz {

/// The inputs of the queue that have yet to run under the memory checker, oldest first.
/// Thread-safe.
class UncheckedInputs {
public:
    /// The item has no file yet if the input is small.
    void add(Shelf::Item item, ByteView input) {
        if (item.file.path.empty())
            item.file.content = std::make_shared<const Bytes>(input.begin(), input.end());
        const std::scoped_lock held(mutex_);
        if (!is_closed_) items_.push_back(std::move(item));
    }

    /// Those of an earlier run of the campaign, which come before all others.
    void add_earlier(std::span<const Shelf::Item> items) {
        const std::scoped_lock held(mutex_);
        if (!is_closed_) items_.insert(items_.begin(), items.begin(), items.end());
    }

    std::optional<Shelf::Item> take() {
        const std::scoped_lock held(mutex_);
        if (items_.empty()) return std::nullopt;
        Shelf::Item item = std::move(items_.front());
        items_.pop_front();
        return item;
    }

    /// None will be checked any more.
    void close() {
        const std::scoped_lock held(mutex_);
        is_closed_ = true;
        items_.clear();
    }

    [[nodiscard]] std::size_t size() {
        const std::scoped_lock held(mutex_);
        return items_.size();
    }

private:
    std::mutex mutex_;
    std::deque<Shelf::Item> items_;
    bool is_closed_ = false;
};

}  // namespace branchfuzz
