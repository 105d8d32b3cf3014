#include "engine/debug/gdb_server.h"

#include <fmt/ranges.h>

#include <charconv>
#include <csignal>
#include <cstring>

#include "engine/debug/gdb_registers.h"
#include "engine/debug/guest_layout.h"
#include "engine/debug/run_control.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

using StopReason = RunControl::Stop::Reason;

constexpr std::string_view kRefused = "E01";

/// Removes a hexadecimal number and the sign after it from `text`. Without one, as for `-1`, it is
/// 0.
std::uint64_t take_hex(std::string_view& text) {
    std::uint64_t number = 0;
    const char* const end = std::from_chars(text.begin(), text.end(), number, 16).ptr;
    text.remove_prefix(std::min<std::size_t>(end - text.begin() + 1, text.size()));
    return number;
}

std::string hex_of(ByteView bytes) {
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// The protocol has numbers of its own. A finding with no signal is a trap.
int gdb_signal_of(const Outcome& outcome) {
    constexpr int kGdbBus = 10;
    constexpr int kGdbSys = 12;
    const int signal = outcome.crash.signal;
    if (outcome.kind != Outcome::Kind::crashed || !is_real_signal(signal)) return SIGTRAP;
    if (signal == SIGBUS) return kGdbBus;
    return signal == SIGSYS ? kGdbSys : signal;
}

class GdbServer {
public:
    GdbServer(GdbLink& link, History& history, const ModuleSet& modules,
              std::vector<Elf64_auxv_t> auxiliary)
        : link_(link),
          history_(history),
          auxiliary_(std::move(auxiliary)),
          control_(history, [&] { return link.wants_stop(); }),
          selected_(history.running_thread().id),
          last_stop_(
              fmt::format("T{:02x}thread:{:x};", gdb_signal_of(history.outcome()), selected_)) {
        const Location place = history.locate(auxiliary_value(auxiliary_, AT_ENTRY));
        if (!place.is_outside()) program_ = modules.at(place.module).path;
    }

    /// Empty for what is not supported.
    std::string answer(std::string_view packet) {
        std::string_view rest = packet.substr(std::min<std::size_t>(packet.size(), 1));
        switch (packet.empty() ? 0 : packet.front()) {
            case '?': return last_stop_;
            case 'g': return registers();
            case 'm': return memory(rest);
            case 'H': return select(rest);
            case 'T': return std::string(find_thread(take_hex(rest)) ? "OK" : kRefused);
            case 'Z':
            case 'z': return change_point(rest, packet.front() == 'Z');
            case 'c':
            case 'C': return move({});
            case 's':
            case 'S': return move({false, resumed_ != 0 ? resumed_ : selected_});
            case 'b':
                return move(
                    {true, rest == "s" ? (resumed_ != 0 ? resumed_ : selected_) : 0, resumed_});
            case 'G':
            case 'P':
            case 'M':
            case 'X':
                if (!std::exchange(has_refused_, true))
                    note("the run is over, so nothing in it can be changed");
                return std::string(kRefused);
            default: return query(packet);
        }
    }

private:
    std::optional<ThreadView> find_thread(std::uint64_t id) {
        const std::vector<ThreadView> threads = history_.threads();
        const auto found =
            std::ranges::find(threads, static_cast<std::int32_t>(id), &ThreadView::id);
        return found != threads.end() ? std::optional(*found) : std::nullopt;
    }

    std::string registers() {
        const std::optional<ThreadView> thread = find_thread(selected_);
        return thread ? hex_of(register_bytes(*thread)) : std::string(kRefused);
    }

    std::string memory(std::string_view words) {
        const std::uint64_t address = take_hex(words);
        const Bytes bytes =
            history_.read(address, std::min<std::uint64_t>(take_hex(words), kLargestGdbPacket / 2));
        return bytes.empty() ? std::string(kRefused) : hex_of(bytes);
    }

    std::string select(std::string_view words) {
        const bool is_for_resuming = words.starts_with('c');
        words.remove_prefix(std::min<std::size_t>(words.size(), 1));
        const auto id = static_cast<std::int32_t>(take_hex(words));
        if (is_for_resuming) resumed_ = id;
        if (!is_for_resuming && id != 0) selected_ = id;
        return "OK";
    }

    /// Its type is 0 or 1 for a breakpoint, and then comes each kind of watchpoint.
    std::string change_point(std::string_view words, bool adds) {
        constexpr std::size_t kMostPoints = 1 << 20;
        const std::uint64_t type = take_hex(words);
        const std::uint64_t address = take_hex(words);
        const auto change = [&](auto& points, const auto& point) {
            if (adds && points.size() == kMostPoints) return std::string(kRefused);
            if (adds) points.insert(point);
            if (const auto found = points.find(point); !adds && found != points.end())
                points.erase(found);
            return std::string("OK");
        };
        if (type < 2) return change(control_.breakpoints, address);
        if (type > 4) return {};
        return change(control_.watches,
                      RunControl::Watch{static_cast<RunControl::Watch::Kind>(type - 2), address,
                                        take_hex(words)});
    }

    /// Such as `;s:2a;c`. A signal that is to be given changes nothing.
    std::string resume(std::string_view actions) {
        RunControl::Motion motion;
        const std::size_t count = std::ranges::count(actions, ';');
        while (!actions.empty()) {
            std::string_view action = actions.substr(1, actions.find(';', 1) - 1);
            actions.remove_prefix(action.size() + 1);
            const bool steps = action.starts_with('s') || action.starts_with('S');
            action.remove_prefix(std::min(action.find(':'), action.size()));
            take_hex(action);
            const auto thread = static_cast<std::int32_t>(take_hex(action));
            if (steps) motion.stepped = thread != 0 ? thread : selected_;
            if (count == 1) motion.only = thread;
        }
        return move(motion);
    }

    std::string move(const RunControl::Motion& motion) {
        constexpr std::array kWatchNames{"watch", "rwatch", "awatch"};
        const bool was_at_end = history_.now() >= history_.end();
        const RunControl::Stop stop = control_.move(motion);
        int signal = stop.reason == StopReason::interrupt ? SIGINT : SIGTRAP;
        std::string reason;
        if (stop.reason == StopReason::breakpoint) reason = "swbreak:;";
        if (stop.reason == StopReason::start) reason = "replaylog:begin;";
        if (stop.reason == StopReason::watch)
            reason = fmt::format("{}:{:x};", kWatchNames[static_cast<int>(stop.watch.kind)],
                                 stop.watch.address);
        if (stop.reason == StopReason::end) {
            if (!was_at_end) signal = gdb_signal_of(history_.outcome());
            if (signal == SIGTRAP) reason = "replaylog:end;";
        }
        selected_ = stop.thread;
        return last_stop_ = fmt::format("T{:02x}thread:{:x};{}", signal, stop.thread, reason);
    }

    /// `words` is `OBJECT:read:ANNEX:OFFSET,LENGTH`.
    [[nodiscard]] std::string transfer(std::string_view words) const {
        siginfo_t signal{};
        signal.si_signo = history_.outcome().crash.signal;
        signal.si_code = history_.outcome().crash.code;
        signal.si_addr = std::bit_cast<void*>(history_.outcome().crash.fault_address);
        const std::map<std::string_view, std::string_view> objects{
            {"features", register_description()},
            {"exec-file", program_},
            {"auxv",
             {reinterpret_cast<const char*>(auxiliary_.data()),
              std::span(auxiliary_).size_bytes()}},
            {"siginfo", {reinterpret_cast<const char*>(&signal), sizeof signal}}};
        const auto object = objects.find(words.substr(0, words.find(":read:")));
        if (object == objects.end()) return {};
        words.remove_prefix(words.rfind(':') + 1);
        const std::string_view rest =
            object->second.substr(std::min<std::uint64_t>(take_hex(words), object->second.size()));
        const std::string_view part =
            rest.substr(0, std::min<std::uint64_t>(take_hex(words), kLargestGdbPacket / 2));
        return (part.size() < rest.size() ? 'm' : 'l') + std::string(part);
    }

    /// `words` is `THREAD,OFFSET,LINK_MAP`.
    std::string thread_local_address(std::string_view words) {
        const std::optional<ThreadView> thread = find_thread(take_hex(words));
        const std::uint64_t offset = take_hex(words);
        const auto block = thread
                               ? find_thread_locals(history_, auxiliary_, *thread, take_hex(words))
                               : std::nullopt;
        return block ? fmt::format("{:x}", *block + offset) : std::string(kRefused);
    }

    /// In parts, since there may be thousands.
    std::string list_threads(bool is_first) {
        constexpr std::size_t kInPart = 1000;
        if (is_first) unlisted_ = history_.threads();
        std::string list;
        const std::span part = std::span(unlisted_).first(std::min(unlisted_.size(), kInPart));
        for (const ThreadView& thread : part)
            list += fmt::format("{}{:x}", list.empty() ? 'm' : ',', thread.id);
        unlisted_.erase(unlisted_.begin(), unlisted_.begin() + std::ssize(part));
        return list.empty() ? "l" : list;
    }

    std::string query(std::string_view packet) {
        constexpr std::string_view kResume = "vCont";
        constexpr std::string_view kTransfer = "qXfer:";
        if (packet == "vCont?") return "vCont;c;C;s;S";
        if (packet.starts_with(kResume)) return resume(packet.substr(kResume.size()));
        if (packet.starts_with(kTransfer)) return transfer(packet.substr(kTransfer.size()));
        if (packet == "qfThreadInfo" || packet == "qsThreadInfo")
            return list_threads(packet[1] == 'f');
        if (packet.starts_with("qGetTLSAddr:"))
            return thread_local_address(packet.substr(packet.find(':') + 1));
        if (packet == "qC") return fmt::format("QC{:x}", selected_);
        if (packet.starts_with("qAttached")) return "1";
        if (packet == "QStartNoAckMode") {
            link_.stop_acknowledging();
            return "OK";
        }
        if (!packet.starts_with("qSupported")) return {};
        return fmt::format(
            "PacketSize={:x};QStartNoAckMode+;qXfer:features:read+;qXfer:auxv:read+;qXfer:exec-"
            "file:read+;"
            "qXfer:siginfo:read+;swbreak+;hwbreak+;vContSupported+;ReverseContinue+;ReverseStep+",
            kLargestGdbPacket);
    }

    GdbLink& link_;
    History& history_;
    std::vector<Elf64_auxv_t> auxiliary_;
    RunControl control_;
    std::string program_;
    /// The thread whose registers are read; and the only one that is resumed, or 0.
    std::int32_t selected_;
    std::int32_t resumed_ = 0;
    std::string last_stop_;
    bool has_refused_ = false;
    std::vector<ThreadView> unlisted_;
};

}  // namespace

void serve_gdb(GdbLink& link, History& history, const ModuleSet& modules) {
    std::vector<Elf64_auxv_t> auxiliary = read_auxiliary_vector(history);
    history.go_to(history.end());
    GdbServer server(link, history, modules, std::move(auxiliary));
    while (const std::optional<std::string> packet = link.receive()) {
        if (*packet == "k") return;
        if (packet->starts_with('D') || packet->starts_with("vKill")) return link.send("OK");
        link.send(server.answer(*packet));
    }
}

}  // namespace branchfuzz
