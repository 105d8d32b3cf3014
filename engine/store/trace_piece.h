/// A stretch of branches and events that can be read without any other. docs/formats.md gives the
/// encoding.
///
/// It stores what a sink is told and not packets, so it is the same for every tracer and needs no
/// decoder. A step is spelt out once; after that it mostly costs one byte, which says that it is
/// one of the two that last followed the step before it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/store/module_numbers.h"
#include "tracer/base/dense_index.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

constexpr std::size_t kMostStepsInPiece = 1 << 19;
/// No step takes more than 32 bytes.
constexpr std::size_t kLargestPiece = kMostStepsInPiece * 32;

/// A branch or an event, as a piece holds it.
struct TraceStep {
    bool operator==(const TraceStep&) const = default;

    Location from;
    Location to;
    std::uint32_t code = 0;
    /// A branch's length, or an event's number. For `entered`, whether it resumes.
    std::uint32_t number = 0;
};

class PieceEncoder {
public:
    explicit PieceEncoder(ModuleNumbers& numbers) : numbers_(&numbers) {}

    void add(const Branch& branch);
    void add(const Event& event);
    void add(const Clock& clock);

    [[nodiscard]] bool is_full() const { return size_ >= kMostStepsInPiece; }
    [[nodiscard]] std::uint32_t branches() const { return branches_; }
    [[nodiscard]] ByteView bytes() const { return bytes_; }
    /// Each once.
    [[nodiscard]] std::span<const TraceStep> steps() const { return steps_.keys(); }

private:
    void add(const TraceStep& step);

    ModuleNumbers* numbers_;
    DenseIndex<TraceStep> steps_;
    std::vector<std::array<std::uint32_t, 2>> successors_{{}};
    std::uint32_t previous_ = 0;
    Clock clock_;
    Bytes bytes_;
    std::size_t size_ = 0;
    std::uint32_t branches_ = 0;
};

/// Returns how many branches it held. Throws DamagedRecord.
std::uint64_t decode_piece(ByteView bytes, const ModuleNumbers& numbers, TraceSink& sink);

}  // namespace branchfuzz
