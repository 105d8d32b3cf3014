#include "tracer/process/warden/idle_watch.h"

#include <sstream>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::warden {
namespace {

std::string text_of(pid_t task, std::string_view name) {
    std::array<char, 8192> text{};
    abi::sys(SYS_read, serve::open_proc(task, name).fd(), text.data(), text.size() - 1);
    return text.data();
}

/// Nothing if the task is running, or may go on by itself.
std::optional<std::uint64_t> switches_if_waiting(pid_t task) {
    const std::string status = text_of(task, "status");
    // The last match, since the first line is a name that the target chooses.
    const auto after = [&](std::string_view key) {
        const std::size_t at = status.rfind(key);
        return at != std::string::npos ? &status[at + key.size()] : "";
    };
    const char state = *after("\nState:\t");
    if (state != 'S' && state != 'Z') return std::nullopt;
    return std::strtoull(after("\nvoluntary_ctxt_switches:"), nullptr, 10) +
           std::strtoull(after("\nnonvoluntary_ctxt_switches:"), nullptr, 10);
}

struct BlockedCall {
    explicit BlockedCall(pid_t task) {
        std::istringstream words(text_of(task, "syscall"));
        words >> number >> std::hex;
        for (std::uint64_t& argument : args) words >> argument;
    }

    /// The gatekeeper may be looking at it.
    [[nodiscard]] bool may_end_by_itself() const {
        return number == SYS_bind || number == SYS_connect || number == SYS_sendto ||
               number == SYS_sendmsg || number == SYS_sendmmsg || number == SYS_shmget ||
               number == SYS_semget || number == SYS_shmat || number == SYS_shmctl;
    }

    /// Its whole length, if it is a sleep.
    [[nodiscard]] std::optional<std::int64_t> sleep(pid_t task, std::int64_t slept) const {
        const bool selects = (number == SYS_select || number == SYS_pselect6) && args[0] == 0;
        if (number == SYS_poll && args[1] == 0 && static_cast<int>(args[2]) > 0)
            return static_cast<int>(args[2]) * abi::kMillisecond;
        if (!selects && number != SYS_nanosleep && number != SYS_clock_nanosleep) return {};
        timespec time{};
        const std::uint64_t address = args[selects ? 4 : number == SYS_nanosleep ? 0 : 2];
        if (serve::read_memory(task, address, &time, sizeof time) != sizeof time) return {};
        const std::int64_t length =
            (std::min<std::int64_t>(time.tv_sec, UINT32_MAX) * abi::kSecond) +
            (time.tv_nsec * (number == SYS_select ? 1000 : 1));
        const bool is_absolute = number == SYS_clock_nanosleep && (args[1] & TIMER_ABSTIME) != 0;
        return is_absolute ? length - abi::now(static_cast<clockid_t>(args[0])) + slept : length;
    }

    long number = -1;
    std::array<std::uint64_t, 6> args{};
};

}  // namespace

std::optional<serve::Dialogue::Idle> IdleWatch::look(std::span<const pid_t> tasks,
                                                     std::uint32_t step) {
    // Timeouts other than sleeps cannot be seen, so any may end this soon.
    constexpr std::int64_t kUnseenTimer = 10 * abi::kMillisecond;
    const std::int64_t now = abi::now();
    bool is_still = true;
    for (const pid_t id : tasks) {
        const std::optional<std::uint64_t> switches = switches_if_waiting(id);
        if (!switches) return std::nullopt;
        if (Task& task = tasks_[id]; std::exchange(task.switches, *switches) != *switches) {
            task.since = now;
            is_still = false;
        }
    }
    if (!is_still) return std::nullopt;

    serve::Dialogue::Idle idle{.next_timer = kUnseenTimer};
    for (const pid_t id : tasks) {
        Task& task = tasks_[id];
        const BlockedCall call(id);
        const std::int64_t waited = now - task.since;
        if (call.may_end_by_itself() && waited < 5 * kUnseenTimer) return std::nullopt;
        const std::optional<std::int64_t> length = call.sleep(id, waited);
        task.sleeps_since = !length ? 0 : task.sleeps_since != 0 ? task.sleeps_since : step;
        if (!length) continue;
        const std::int64_t left = std::max(*length - waited, abi::kMillisecond / 10);
        if (task.sleeps_since == step) idle.pause = std::min(idle.pause, left);
        idle.next_timer = std::min(idle.next_timer, left);
    }
    // One that has woken while its call was read would seem not to sleep.
    const auto has_stayed = [&](pid_t id) {
        return switches_if_waiting(id) == tasks_[id].switches;
    };
    return std::ranges::all_of(tasks, has_stayed) ? std::optional(idle) : std::nullopt;
}

}  // namespace branchfuzz::warden
