#include "tracer/sources/hardware/door_follower.h"

namespace branchfuzz {

void DoorFollower::take(const perf::KernelRecord& record, std::array<ByteView, 2> trace) {
    if (record.kind != perf::KernelRecord::Kind::trace) return;
    task_ = &tasks_[record.tid];
    // Another task may have had the decoder meanwhile.
    if (std::exchange(tid_, record.tid) != record.tid && side() == Side::guest)
        task_->side = Side::entering;
    for (ByteView part : trace) {
        Bytes joined = std::exchange(carried_, {});
        if (!joined.empty()) {
            joined.insert(joined.end(), part.begin(), part.end());
            part = joined;
        }
        part = part.subspan(read(part));
        carried_.assign(part.begin(), part.end());
    }
    flush();
}

void DoorFollower::lose_track() {
    carried_.clear();
    for (auto& [tid, task] : tasks_) task = {.has_lost_digits = true};
    thread_.reset();
    on_cut();
}

void DoorFollower::lose_side() {
    *task_ = {Side::unknown, {}, true, task_->thread, task_->layout};
}

bool DoorFollower::is_guest_code(std::uint64_t address) {
    return task_->layout && code_.layout_after(*task_->layout).find(address) != nullptr;
}

void DoorFollower::begin_run() {
    code_.forget_after(last_change_of_start_up_);
    has_trace_ = false;
    thread_.reset();
    layout_.reset();
    on_cut();
}

void DoorFollower::arrive(std::uint64_t address) {
    using namespace abi::door;
    has_trace_ = true;
    Task& task = *task_;
    // What the runtime has said meanwhile is lost.
    if (task.side == Side::unknown && address != kFromGuest) task = {.has_lost_digits = true};
    if (address == kFromGuest) {
        task.side = Side::runtime;
    } else if (address == kToGuest) {
        task.side = Side::entering;
    } else if (address < address_of_digit(kDigits, 0)) {
        const std::uint64_t offset = address - kStart;
        task.value = task.value.value_or(0) | (offset & 0xff) << (offset >> 8 << 3);
    } else {
        const std::optional<std::uint64_t> value = std::exchange(task.value, {});
        if (!std::exchange(task.has_lost_digits, false) && value)
            hear(static_cast<Word>(address - address_of(Word{})), *value);
    }
}

void DoorFollower::hear(abi::door::Word word, std::uint64_t value) {
    using enum abi::door::Word;
    const auto number = static_cast<std::uint32_t>(value);
    switch (word) {
        case thread: task_->thread = number; break;
        case layout: task_->layout = number; break;
        case stop:
            // An address has 48 bits and a sign.
            if (switch_to_task()) on_stop(static_cast<std::int64_t>(value << 16) >> 16);
            break;
        case impossible_branch:
            if (switch_to_task()) on_impossible_branch(value);
            break;
        case signal:
            switch_to_task();
            insert({Event::Kind::signal, {}, number});
            break;
        case run: break;
    }
}

bool DoorFollower::enter_guest() {
    const bool is_known = switch_to_task();
    task_->side = is_known ? Side::guest : Side::runtime;
    if (!is_known) insert({Event::Kind::gap});
    return is_known;
}

/// Tells the decoder of the task's thread and layout. Returns whether both are known.
bool DoorFollower::switch_to_task() {
    const Task& task = *task_;
    if (task.thread && std::exchange(thread_, task.thread) != task.thread)
        insert({Event::Kind::thread, {}, *task.thread});
    if (task.layout && std::exchange(layout_, task.layout) != task.layout) {
        flush();
        decoder_.set_layout(code_.layout_after(*task.layout));
        on_cut();
    }
    return task.thread && task.layout;
}

void DoorFollower::insert(const Event& event) {
    flush();
    decoder_.insert(event);
    on_cut();
}

void DoorFollower::flush() {
    if (!output_.empty()) decoder_.feed(output_);
    output_.clear();
}

}  // namespace branchfuzz
