#pragma once

#include <map>
#include <optional>

#include "tracer/sources/hardware/follower.h"
#include "tracer/sources/hardware/told_code.h"
#include "tracer/sources/run_decoder.h"

namespace branchfuzz {

/// For a program on the native CPU: listens at the door (abi/door.h).
///
/// The decoder gets the trace that the program would have left on its own, with the runtime in the
/// place of Linux. A subclass for each format finds the branches to the door and from it.
class DoorFollower : public Follower {
public:
    DoorFollower(const abi::Channel& channel, ToldCode code, RunDecoder& decoder)
        : channel_(channel), code_(std::move(code)), decoder_(decoder) {}

    void take(const perf::KernelRecord& record, std::array<ByteView, 2> trace) final;
    void lose_track() override;
    void end_start_up() final { last_change_of_start_up_ = channel_.control.last_code_change; }
    void begin_run() final;
    void end_run() final { tasks_.clear(); }
    [[nodiscard]] bool has_trace() const final { return has_trace_; }

protected:
    enum class Side : std::uint8_t {
        runtime,
        /// The next instruction that is traced outside the door is the guest's.
        entering,
        guest,
        /// It has lost some trace, and the next address will tell.
        unknown,
    };

    /// Reads the whole packets or records at the start of `bytes`, and returns their size.
    virtual std::size_t read(ByteView bytes) = 0;
    /// The guest has stopped before the instruction at `pc`.
    virtual void on_stop(std::uint64_t /*pc*/) {}
    /// It has stopped at a branch, which is to be shown as taken to an address with no code.
    virtual void on_impossible_branch(std::uint64_t pc) = 0;
    /// The decoder has been told of something, so what is written next must stand on its own.
    virtual void on_cut() {}

    /// That of the task whose trace is being read.
    [[nodiscard]] Side side() const { return task_->side; }
    /// That task has come to `address` in the door.
    void arrive(std::uint64_t address);
    /// It comes to its guest's code. Returns false if it is not known which that is.
    bool enter_guest();
    /// It has lost some trace, which may have been of either side.
    void lose_side();
    /// Whether its guest has code there, as far as is known.
    [[nodiscard]] bool is_guest_code(std::uint64_t address);
    /// For the decoder.
    Bytes& output() { return output_; }

private:
    /// A thread of Linux.
    struct Task {
        Side side = Side::runtime;
        /// What it is saying. After a loss that is not known, until the next word.
        std::optional<std::uint64_t> value;
        bool has_lost_digits = false;
        std::optional<std::uint32_t> thread;
        std::optional<std::uint32_t> layout;
    };

    void hear(abi::door::Word word, std::uint64_t value);
    bool switch_to_task();
    void insert(const Event& event);
    void flush();

    const abi::Channel& channel_;
    ToldCode code_;
    RunDecoder& decoder_;
    std::uint32_t last_change_of_start_up_ = 0;

    std::map<std::uint32_t, Task> tasks_;
    Task* task_ = nullptr;
    std::uint32_t tid_ = 0;
    bool has_trace_ = false;
    /// What the decoder has been told last.
    std::optional<std::uint32_t> thread_;
    std::optional<std::uint32_t> layout_;
    /// The start of a packet or record that the last bytes ended in.
    Bytes carried_;
    Bytes output_;
};

}  // namespace branchfuzz
