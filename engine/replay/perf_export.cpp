#include "engine/crash/instruction_walker.h"
#include "engine/replay/address_plan.h"
#include "engine/store/perf_data_writer.h"
#include "tracer/base/log.h"
#include "tracer/encode/packet_writer.h"

namespace branchfuzz {
namespace {

/// One thread's packets, as a CPU writes them with an address filter on the covered modules.
class ThreadPackets {
public:
    ThreadPackets(const AddressPlan& plan, PerfDataWriter& file, PerfDataWriter::Task task)
        : plan_(plan), file_(file), task_(task) {}

    /// That of the packets from here on. perf takes no time that goes back.
    void set_time(std::uint64_t time) { time_ = std::max(time_, time); }

    /// `code` ends with the branch.
    void on_branch(const WalkedCode& code, const Branch& branch) {
        const bool is_direct = branch.kind == BranchKind::jump || branch.kind == BranchKind::call;
        if (is_direct && stamped_ != time_) synchronise_time();
        run_through(code);
        next_ = plan_.address_of(branch.to);
        if (branch.to.is_outside()) {
            // Where it went is not known, and perf shows 0 as that.
            write([&](Cursor& out) { packets_.disable(out, next_); });
        } else if (!is_direct) {
            write([&](Cursor& out) { decide(out, branch.kind); });
        }
    }

    /// Runs `code`, and then leaves for the kernel. If it `faults`, its last instruction has not
    /// run.
    void stop_after(WalkedCode code, bool faults) {
        run_through(code);
        if (faults && !code.instructions.empty()) next_ -= code.instructions.back().length;
        if (packets_.enabled()) write([&](Cursor& out) { packets_.interrupt(out, next_); });
    }

    void enter(std::uint64_t address) {
        next_ = address;
        write([&](Cursor& out) { packets_.enable(out, address); });
    }

    void on_gap() {
        stop_after({}, false);
        write([&](Cursor& out) { packets_.overflow(out); });
    }

    void finish() {
        stop_after({}, false);
        file_.add_trace(task_, bytes_);
    }

private:
    using Cursor = encode::PacketWriter::Cursor;

    void run_through(const WalkedCode& code) {
        for (const Instruction& instruction : code.instructions) {
            const std::uint64_t address = plan_.address_of(code.place_of(instruction));
            if (!packets_.enabled()) enter(address);
            next_ = address + instruction.length;
            if (instruction.is_system_call) write([&](Cursor& out) { packets_.enter_kernel(out); });
        }
    }

    /// For a branch that has no packet.
    void synchronise_time() {
        stamped_ = time_;
        write([&](Cursor& out) { packets_.synchronise(out, next_, time_); });
    }

    void decide(Cursor& out, BranchKind kind) {
        if (kind == BranchKind::taken || kind == BranchKind::not_taken) {
            packets_.conditionals(out, kind == BranchKind::not_taken ? 1 : 0,
                                  kind == BranchKind::taken);
        } else {
            packets_.transfer(out, next_);
        }
        packets_.synchronise_if_due(out, next_);
    }

    void write(const auto& produce) {
        constexpr std::size_t kChunkSize = 1 << 20;
        std::array<std::uint8_t, 2 * encode::PacketWriter::kLongestWrite> room;
        Cursor out = room.data();
        if (stamped_ == 0 && time_ != 0) {
            packets_.synchronise(out, next_, time_);
        } else if (stamped_ != time_ || (time_ != 0 && !packets_.enabled())) {
            // Where tracing starts, perf adds a guess for the instructions since the last stamp.
            packets_.stamp(out, time_);
        }
        stamped_ = time_;
        produce(out);
        bytes_.insert(bytes_.end(), room.data(), out);
        if (bytes_.size() < kChunkSize) return;
        file_.add_trace(task_, bytes_);
        bytes_.clear();
    }

    const AddressPlan& plan_;
    PerfDataWriter& file_;
    PerfDataWriter::Task task_;
    encode::PacketWriter packets_;
    Bytes bytes_;
    /// The address of the next instruction.
    std::uint64_t next_ = 0;
    /// The time, and what the packets have said of it. 0 if the trace has none.
    std::uint64_t time_ = 0;
    std::uint64_t stamped_ = 0;
};

/// Threads and child processes alike become the threads of one process. Each new time is a TSC
/// packet of a counter that runs in nanoseconds, so perf has nothing left to estimate.
class PerfExport final : public BranchSink {
public:
    PerfExport(const Replay& replay, const Clock& first, Output& out)
        : replay_(replay),
          plan_(replay),
          walker_(replay.guide, replay.record),
          unit_(first.nanoseconds != 0 ? &Clock::nanoseconds : &Clock::ticks),
          start_(first.*unit_),
          now_(start_),
          end_(start_),
          file_(out.descriptor(), out.name(), {.rates = rates()}) {}

    void on_clock(const Clock& clock) override {
        if (start_ == 0) return;
        now_ = std::max(start_, clock.*unit_);
        end_ = std::max(end_, now_);
    }

    void on_branches(std::span<const Branch> branches) override {
        ThreadPackets& thread = current();
        thread.set_time(now_);
        for (const Branch& branch : branches) thread.on_branch(walker_.on_branch(branch), branch);
    }

    void on_event(const Event& event) override {
        const WalkedCode code = walker_.on_event(event);
        switch (event.kind) {
            case Event::Kind::thread: thread_ = event.number; break;
            case Event::Kind::gap: current().on_gap(); break;
            case Event::Kind::signal:
                if (!code.instructions.empty()) stop_at_crash(code);
                break;
            case Event::Kind::entered:
                current().stop_after(code, false);
                current().set_time(now_);
                current().enter(plan_.address_of(event.location));
                break;
        }
    }

    void finish() {
        stop_at_crash(walker_.finish());
        for (auto& [id, thread] : threads_) thread.finish();
        for (const auto& [id, thread] : threads_) file_.exit({process_, id, 0, end_ + 1});
        file_.finish();
    }

private:
    [[nodiscard]] std::optional<ClockRates> rates() const {
        if (start_ == 0) return std::nullopt;
        return ClockRates{.multiplier = 1, .reference = start_};
    }

    void stop_at_crash(const WalkedCode& code) {
        const Location fault = replay_.record.outcome.crash.location;
        current().stop_after(
            code, !code.instructions.empty() && code.place_of(code.instructions.back()) == fault);
    }

    ThreadPackets& current() {
        // To perf, 0 is the idle task and -1 is any thread.
        const std::uint32_t id = thread_ == 0 || thread_ == UINT32_MAX ? 1 : thread_;
        if (threads_.empty()) process_ = id;
        const PerfDataWriter::Task task{process_, id, 0, start_ - 1};
        const auto [thread, is_new] = threads_.try_emplace(id, plan_, file_, task);
        if (!is_new) return thread->second;
        thread->second.set_time(now_);
        const std::vector<std::string>& command = replay_.record.target.command;
        file_.name_thread(task,
                          command.empty() ? "recording" : fs::path(command[0]).filename().native());
        if (id == process_) map_modules(task);
        return thread->second;
    }

    void map_modules(const PerfDataWriter::Task& task) {
        constexpr std::size_t kBuildIdDigits = 40;
        for (const auto& [id, base] : plan_.bases()) {
            const Module& module = replay_.guide.modules().at(id);
            const std::string& identity = module.image.identity();
            for (const CodeImage::Segment& segment : module.image.segments()) {
                file_.map(task, {base + segment.offset, segment.code.size(), segment.file_offset,
                                 fs::absolute(module.path),
                                 identity.size() == kBuildIdDigits ? identity : ""});
            }
        }
    }

    const Replay& replay_;
    AddressPlan plan_;
    InstructionWalker walker_;
    std::uint64_t Clock::* unit_;
    /// The first time, the current and the latest; all 0 if the trace has none.
    std::uint64_t start_;
    std::uint64_t now_;
    std::uint64_t end_;
    PerfDataWriter file_;
    std::uint32_t process_ = 0;
    std::uint32_t thread_ = 0;
    std::map<std::uint32_t, ThreadPackets> threads_;
};

}  // namespace

void write_perf(const Replay& replay, Output& out) {
    for (const ModuleId id : replay.record.trace.numbers.ids()) {
        const Module& module = replay.guide.modules().at(id);
        if (!module.path.empty()) continue;
        throw Error(
            "perf reads code from files, and this build of {} is in none here.\nGive --symfs "
            "a folder that holds it, or use --format insns.",
            shown(module.name));
    }
    const Clock first = replay.first_time();
    if (first.nanoseconds == 0 && first.ticks != 0)
        note("the trace does not say how fast its clock ran, so each tick counts as 1 ns");
    PerfExport exporter(replay, first, out);
    replay.play(exporter, replay.first());
    exporter.finish();
}

}  // namespace branchfuzz
