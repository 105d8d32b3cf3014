#pragma once

#include <optional>

#include "engine/store/branch_sink.h"
#include "engine/store/trace_piece.h"

namespace branchfuzz {

/// A run's whole history, compressed. A *position* in it is the number of branches before.
struct StoredTrace {
    [[nodiscard]] std::uint64_t branches() const;

    /// Tells `sink` the branches from position `first` up to `end`, and the events among and around
    /// them, decoding only the pieces that hold those. A thread is named when it is not the last
    /// one named and something of it follows. It does not end the run.
    void play(TraceSink& sink, std::uint64_t first = 0, std::uint64_t end = UINT64_MAX) const;

    Spool spool;
    std::vector<Section> pieces;
    ModuleNumbers numbers;
    /// The record that it is read from, for errors.
    fs::path path;
};

/// Makes a StoredTrace of one run, in bounded memory.
class TraceWriter final : public BranchSink {
public:
    TraceWriter() = default;
    TraceWriter(const TraceWriter&) = delete;
    TraceWriter& operator=(const TraceWriter&) = delete;

    void on_branches(std::span<const Branch> branches) override;
    void on_event(const Event& event) override;
    void on_clock(const Clock& clock) override;

    /// Ends the trace. The writer is of no further use.
    StoredTrace take();

    /// How many branches have passed since a piece last held one with a new start or end.
    [[nodiscard]] std::uint64_t branches_without_news() const { return without_news_; }

private:
    void end_piece();
    void make_room();

    StoredTrace trace_;
    PieceEncoder piece_{trace_.numbers};
    std::optional<Event> thread_;
    Clock clock_;
    DenseIndex<Location> places_;
    std::uint64_t without_news_ = 0;
};

/// Throws the Error that tells the user of a damaged record.
[[noreturn]] void fail_damaged(const fs::path& path, const DamagedRecord& damage);

}  // namespace branchfuzz
