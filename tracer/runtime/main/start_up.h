#pragma once

#include "tracer/runtime/feed/feed.h"
#include "tracer/runtime/main/target_output.h"

namespace branchfuzz::runtime {

/// The part of a target's life that all of its runs share, and where that ends. It may span several
/// programs and processes, so this lies in the channel.
///
/// It ends at the first use of the input, unless something comes before that a fork would not
/// inherit. Whether a snapshot can hold a child or a descriptor is known only later. If it cannot,
/// the target is started again, and its start-up then ends at the milestone that made them
/// (process_table.h).
class StartUp {
public:
    /// In the target's first process.
    void begin();
    /// Without what is excused, and with skipped time.
    [[nodiscard]] std::int64_t time_taken(const abi::Channel& channel) const;

    /// What is known of the process that is to become the server.
    struct Candidate {
        bool is_launcher;
        /// It has got to its program's entry point.
        bool is_loaded;
        /// Any of its descendants may become the server in its place.
        bool may_detach;
    };
    /// Whether runs are to start before this call of that process. If so, the channel says why.
    bool ends_before(const Call& call, Feed::Use use, Candidate candidate);
    /// The earliest milestone at which a private file may have been made.
    [[nodiscard]] std::uint32_t first_file_milestone() const { return first_file_milestone_; }

    /// Whether a child of the launchers that has just executed `program` is to become the server.
    bool is_followed(const abi::Channel& channel, std::string_view program);
    /// Whether it is to exit at once instead, for a survey.
    bool is_stood_in_for(const abi::Survey& survey, std::string_view program);

    TargetOutput& output() { return output_; }

private:
    std::string_view reason_to_end(const Call& call, Feed::Use use, Candidate candidate);

    std::int64_t start_time_;
    std::uint32_t first_file_milestone_;
    std::atomic<std::uint32_t> times_executed_;
    TargetOutput output_;
};

/// As `Call::undo`, but what a daemon does to set itself up counts as nothing.
Undo undo_in_start_up(const Call& call, bool may_detach);
bool is_milestone(const Call& call, Undo undo);
/// Asks the engine to start the target again, with its snapshot before `milestone`.
void move_snapshot(abi::Channel& channel, std::uint32_t milestone);
/// Tells the engine that the server has ended, where the warden cannot see that.
void announce_end(abi::Channel& channel);
/// Ends the start-up from any of its processes. The engine starts it again if it has been asked to,
/// and else takes a slower mode.
[[noreturn]] void give_up_start_up(Kernel& kernel);
[[noreturn]] void start_again_before(Kernel& kernel, std::uint32_t milestone);

}  // namespace branchfuzz::runtime
