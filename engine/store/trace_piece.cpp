#include "engine/store/trace_piece.h"

#include <algorithm>

#include "engine/store/varint.h"

namespace branchfuzz {
namespace {

enum Opcode : std::uint8_t { kLastSuccessor, kOtherSuccessor, kKnownStep, kNewStep, kClock };

// A step's code is its place in these two lists, which therefore never change their order.
constexpr std::array kBranchKinds{
    BranchKind::taken, BranchKind::not_taken,     BranchKind::jump,         BranchKind::call,
    BranchKind::ret,   BranchKind::indirect_jump, BranchKind::indirect_call};
constexpr std::array kEventKinds{Event::Kind::entered, Event::Kind::thread, Event::Kind::signal,
                                 Event::Kind::gap};
constexpr std::uint32_t kFirstEventCode = 16;

constexpr std::array kClockFields{&Clock::ticks, &Clock::nanoseconds, &Clock::cycles};

template <typename Kinds, typename Kind>
std::uint32_t index_in(const Kinds& kinds, Kind kind) {
    return static_cast<std::uint32_t>(std::ranges::find(kinds, kind) - kinds.begin());
}

Location take_location(ByteView& bytes, const ModuleNumbers& numbers) {
    const std::uint64_t module = take_varint(bytes);
    return numbers.locate(module, take_varint(bytes));
}

TraceStep take_step(ByteView& bytes, const ModuleNumbers& numbers) {
    TraceStep step;
    step.code = static_cast<std::uint32_t>(take_varint(bytes));
    step.number = static_cast<std::uint32_t>(take_varint(bytes));
    step.from = take_location(bytes, numbers);
    step.to = take_location(bytes, numbers);
    if (step.code < kFirstEventCode && (step.code >= kBranchKinds.size() || step.from.is_outside()))
        throw DamagedRecord("its trace holds an impossible branch");
    return step;
}

void advance(Clock& clock, ByteView& bytes) {
    for (const auto field : kClockFields) clock.*field += take_varint(bytes);
}

Event event_of(const TraceStep& step) {
    const Event::Kind kind = kEventKinds[step.code - kFirstEventCode];
    if (kind != Event::Kind::entered) return {kind, step.to, step.number};
    if (step.to.is_outside()) throw DamagedRecord("its trace enters no code");
    return {kind, step.to, 0, step.number != 0};
}

}  // namespace

void PieceEncoder::add(const Branch& branch) {
    ++branches_;
    add(TraceStep{branch.from, branch.to, index_in(kBranchKinds, branch.kind), branch.length});
}

void PieceEncoder::add(const Event& event) {
    add(TraceStep{{},
                  event.location,
                  kFirstEventCode + index_in(kEventKinds, event.kind),
                  event.resumes ? 1 : event.number});
}

void PieceEncoder::add(const Clock& clock) {
    ++size_;
    bytes_.push_back(kClock);
    for (const auto field : kClockFields) append_varint(bytes_, clock.*field - clock_.*field);
    clock_ = clock;
}

// Steps are numbered from 1 here, so that 0 is the start of the piece, and no successor.
void PieceEncoder::add(const TraceStep& step) {
    ++size_;
    std::array<std::uint32_t, 2>& likely = successors_[previous_];
    for (const std::uint8_t opcode : {kLastSuccessor, kOtherSuccessor}) {
        if (likely[opcode] == 0 || steps_.keys()[likely[opcode] - 1] != step) continue;
        bytes_.push_back(opcode);
        previous_ = likely[opcode];
        return;
    }
    previous_ = steps_.intern(step) + 1;
    likely = {previous_, likely[0]};
    if (previous_ < successors_.size()) {
        bytes_.push_back(kKnownStep);
        append_varint(bytes_, previous_);
        return;
    }
    successors_.emplace_back();
    bytes_.push_back(kNewStep);
    for (const std::uint32_t value :
         {step.code, step.number, numbers_->number_of(step.from.module), step.from.offset,
          numbers_->number_of(step.to.module), step.to.offset}) {
        append_varint(bytes_, value);
    }
}

std::uint64_t decode_piece(ByteView bytes, const ModuleNumbers& numbers, TraceSink& sink) {
    constexpr std::size_t kChunkSize = 4096;
    struct Known {
        TraceStep step;
        std::array<std::uint32_t, 2> successors{};
    };
    std::vector<Known> known(1);
    std::vector<Branch> chunk;
    std::uint64_t branches = 0;
    const auto flush = [&] {
        if (!chunk.empty()) sink.on_branches(chunk);
        branches += chunk.size();
        chunk.clear();
    };

    Clock clock;
    for (std::uint64_t previous = 0, steps = 0; !bytes.empty(); ++steps) {
        const std::uint64_t opcode = take_varint(bytes);
        if (opcode > kClock || steps == kMostStepsInPiece)
            throw DamagedRecord("its trace cannot be decoded");
        if (opcode == kClock) {
            advance(clock, bytes);
            flush();
            sink.on_clock(clock);
            continue;
        }
        if (opcode == kNewStep) known.push_back({take_step(bytes, numbers)});
        std::array<std::uint32_t, 2>& likely = known[previous].successors;
        if (opcode <= kOtherSuccessor) {
            previous = likely[opcode];
        } else {
            previous = opcode == kNewStep ? known.size() - 1 : take_varint(bytes);
            likely = {static_cast<std::uint32_t>(previous), likely[0]};
        }
        if (previous == 0 || previous >= known.size())
            throw DamagedRecord("its trace names a step that it does not hold");

        const TraceStep& step = known[previous].step;
        if (step.code < kFirstEventCode) {
            chunk.push_back({step.from, step.to, kBranchKinds[step.code],
                             static_cast<std::uint8_t>(step.number)});
            if (chunk.size() == kChunkSize) flush();
        } else if (step.code - kFirstEventCode < kEventKinds.size()) {
            flush();
            sink.on_event(event_of(step));
        }
    }
    flush();
    return branches;
}

}  // namespace branchfuzz
