#include "tracer/runtime/kernel/process/process_table.h"

#include <sys/wait.h>

#include <cerrno>

#include "tracer/runtime/kernel/threads/host_task.h"
#include "tracer/serve/children.h"

namespace branchfuzz::runtime {
namespace {

pid_t own_id() {
    return static_cast<pid_t>(sys(SYS_getpid));
}

}  // namespace

void ProcessTable::start(const abi::Channel& channel) {
    // Linux gives no process such an id, so a thread's cannot be mistaken for one.
    constexpr pid_t kBeyondLinux = 1 << 22;
    const std::optional<pid_t> fixed = serve::fixed_run_id(channel);
    chooses_ids_ = fixed.has_value();
    frozen_ = {};
    records_[0].inheritance = {.program = abi::ExecutedProgram::kNoParent};
    make_first(fixed.value_or(own_id()));
    rewind({fixed ? *fixed + 1 : kBeyondLinux, 0});
}

void ProcessTable::rewind(const Mark& mark) {
    next_id_.store(mark.next_id, std::memory_order_relaxed);
    milestone_ = mark.milestone;
    has_lost_one_.store(false, std::memory_order_relaxed);
    count_.store(1, std::memory_order_relaxed);
}

void ProcessTable::make_first(pid_t known_id) {
    if (const ProcessRecord* const own = find(own_id())) records_[0].inheritance = own->inheritance;
    known_id_ = known_id;
    records_[0].id = own_id();
    records_[0].parent = 0;
    records_[0].milestone = 0;
    records_[0].awaits_child = false;
    count_ = 1;
}

void ProcessTable::take_over() {
    const ProcessRecord* record = find(own_id());
    for (pid_t& frozen : frozen_) {
        if (record == nullptr || record->parent == 0) break;
        frozen = record->parent;
        sys(SYS_kill, frozen, HostTask::kKickSignal);
        record = find(frozen);
    }
    make_first(own_id());
}

void ProcessTable::stay_if_frozen(pid_t own) const {
    if (std::ranges::count(frozen_, own) == 0) return;
    // The target is seen to end when its very first process does.
    set_host_mask(~std::uint64_t{0});
    siginfo_t child{};
    sys(SYS_waitid, P_ALL, 0, &child, WEXITED | __WALL, nullptr);
    sys(SYS_exit_group, child.si_status);
}

void ProcessTable::start_next_child() {
    const pid_t self = own_id();
    ProcessRecord* next = nullptr;
    for (ProcessRecord& record : records().subspan(1)) {
        if (record.is_held == 0 || record.id <= 0) continue;
        if (next == nullptr || (record.parent == self && next->parent != self)) next = &record;
    }
    if (next == nullptr) return;
    next->is_held = 0;
    abi::wake_all(next->is_held);
}

void ProcessTable::await_start(ProcessRecord& own, const abi::RunReport& run) {
    const auto own_time = [&] { return abi::now() - run.excused; };
    const std::int64_t deadline = own_time() + (20 * abi::kMillisecond);
    for (std::int64_t left = 0; own.is_held != 0 && (left = deadline - own_time()) > 0;)
        abi::wait_while(own.is_held, 1, left);
    own.is_held = 0;
}

std::optional<pid_t> ProcessTable::next_process_id() {
    return chooses_ids_ ? std::optional(next_id_++) : std::nullopt;
}

ProcessRecord* ProcessTable::find(pid_t id) {
    const auto found = std::ranges::find(
        records(), id, [](const ProcessRecord& record) { return record.id.load(); });
    return id > 0 && found != records().end() ? &*found : nullptr;
}

ProcessRecord* ProcessTable::add_child() {
    const ProcessRecord* const parent = find(own_id());
    const auto take = [&](ProcessRecord& record) {
        record.parent = own_id();
        record.milestone =
            parent != nullptr && parent != records_.data() ? parent->milestone : milestone_;
        record.awaits_child = false;
        record.is_held = 0;
        record.inheritance = parent != nullptr ? parent->inheritance : ProcessRecord::Inheritance{};
        return &record;
    };
    if (const std::uint32_t index = count_++; index < records_.size()) {
        records_[index].id = -1;
        return take(records_[index]);
    }
    for (ProcessRecord& record : records().subspan(1)) {
        if (pid_t free = 0; !is_there(record) && record.id.compare_exchange_strong(free, -1))
            return take(record);
    }
    return nullptr;
}

// A process is there until it has been reaped, so that its last acts are never missed.
bool ProcessTable::is_there(ProcessRecord& record) {
    pid_t id = record.id;
    if (id <= 0 || sys(SYS_kill, id, 0) != -ESRCH) return id != 0;
    if (&record != records_.data() && record.id.compare_exchange_strong(id, 0))
        has_lost_one_ = true;
    return false;
}

bool ProcessTable::is_ancestor(pid_t id) {
    const ProcessRecord* record = find(own_id());
    // An id that Linux has given twice could make a loop.
    for (std::size_t left = records().size(); record != nullptr && left != 0; --left) {
        if (record->parent == id) return true;
        record = find(record->parent);
    }
    return false;
}

bool ProcessTable::is_another_active() {
    if (!has_others()) return false;
    const pid_t self = own_id();
    return std::ranges::any_of(records(), [&](ProcessRecord& record) {
        return record.id != self && is_there(record) &&
               !(record.awaits_child && is_ancestor(record.id));
    });
}

std::optional<std::uint32_t> ProcessTable::oldest_relative() {
    std::optional<std::uint32_t> oldest;
    if (!has_others()) return oldest;
    const pid_t self = own_id();
    for (ProcessRecord& record : records()) {
        if (record.id != self && is_there(record) && !is_ancestor(record.id))
            oldest = std::min(record.milestone, oldest.value_or(UINT32_MAX));
    }
    return oldest;
}

}  // namespace branchfuzz::runtime
