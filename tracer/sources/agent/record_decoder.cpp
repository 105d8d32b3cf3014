#include "tracer/sources/agent/record_decoder.h"

#include <unordered_map>

#include "tracer/decode/bts_decoder.h"
#include "tracer/sources/agent/exceptions.h"

namespace branchfuzz {
namespace {

using abi::Mark;
using abi::Record;

class StepDecoder final : public RecordDecoder {
public:
    using RecordDecoder::RecordDecoder;

private:
    void take(Record record) override {
        if (record.is_mark()) return;
        const Location from = modules_.locate(record.from);
        const Location to = modules_.locate(record.to);
        if (from.is_outside()) {
            if (!to.is_outside()) insert({Event::Kind::entered, to});
            return;
        }
        const auto [known, is_new] = shapes_.try_emplace(record.from);
        std::optional<BranchShape>& shape = known->second;
        if (is_new) shape = branch_at(modules_.image_of(from), from.offset);
        if (!shape) return;
        const bool fell_through =
            shape->kind == BranchKind::taken && record.to == record.from + shape->length;
        emit({from, to, fell_through ? BranchKind::not_taken : shape->kind, shape->length});
    }

    std::unordered_map<abi::Site, std::optional<BranchShape>> shapes_;
};

/// Sites serve BtsDecoder as addresses.
class SiteDecoder final : public RecordDecoder {
public:
    SiteDecoder(const RemoteModules& modules, TraceSink& sink)
        : RecordDecoder(modules, sink), decoder_(modules.set(), sink) {}

private:
    void take(Record record) override {
        if (const std::size_t known = modules_.layout().ranges().size(); known != modules_known_) {
            decoder_.set_layout(modules_.layout());
            modules_known_ = known;
        }
        if (record.mark() == Mark::stop) {
            // A fault enters the kernel, which then goes to the handlers in Windows' own code.
            if (abi::is_covered_site(record.to)) give({record.to, abi::kKernel});
            suspend();
        } else if (!record.is_mark()) {
            // The CPU has gone to another thread, by a record that the driver has dropped.
            if (record.from == abi::kOutside && is_inside_) suspend();
            give(record);
        }
    }

    void insert(const Event& event) override { decoder_.insert(event); }

    bool end(const Outcome* outcome) override {
        // A program on Windows ends in Windows' code, unless it crashes or is killed.
        if (outcome != nullptr && outcome->kind == Outcome::Kind::crashed && is_inside_)
            decoder_.end_threads(outcome->crash.location);
        is_inside_ = false;
        return decoder_.finish() == 0;
    }

    void suspend() { give({abi::kKernel, abi::kOutside}); }

    void give(Record record) {
        const BtsRecord stored{record.from, record.to};
        decoder_.feed({reinterpret_cast<const std::uint8_t*>(&stored), sizeof stored});
        is_inside_ = record.to != abi::kOutside;
    }

    BtsDecoder decoder_;
    std::size_t modules_known_ = 0;
    bool is_inside_ = false;
};

}  // namespace

void RecordDecoder::feed(std::span<const Record> records) {
    for (const Record record : records) {
        raise_signal();
        const auto detail = static_cast<std::uint32_t>(record.to);
        switch (record.mark()) {
            case Mark::gap:
                is_whole_ = false;
                insert({Event::Kind::gap});
                break;
            case Mark::thread: insert({Event::Kind::thread, {}, detail}); break;
            case Mark::exception: signal_ = signal_of_exception(detail); break;
            case Mark::time:
                flush();
                sink_.on_clock({.nanoseconds = record.to});
                break;
            default: take(record);
        }
    }
}

bool RecordDecoder::finish(const Outcome* outcome) {
    const bool is_whole = end(outcome) && is_whole_;
    is_whole_ = true;
    if (outcome != nullptr && outcome->kind == Outcome::Kind::crashed)
        signal_ = outcome->crash.signal;
    raise_signal();
    flush();
    return is_whole;
}

void RecordDecoder::insert(const Event& event) {
    flush();
    sink_.on_event(event);
}

void RecordDecoder::emit(const Branch& branch) {
    constexpr std::size_t kChunkSize = 4096;
    chunk_.push_back(branch);
    if (chunk_.size() == kChunkSize) flush();
}

void RecordDecoder::flush() {
    if (!chunk_.empty()) sink_.on_branches(chunk_);
    chunk_.clear();
}

void RecordDecoder::raise_signal() {
    if (signal_ == 0) return;
    insert({Event::Kind::signal, {}, static_cast<std::uint32_t>(std::exchange(signal_, 0))});
}

std::unique_ptr<RecordDecoder> make_bts_decoder(const RemoteModules& modules, TraceSink& sink) {
    return std::make_unique<SiteDecoder>(modules, sink);
}

std::unique_ptr<RecordDecoder> make_step_decoder(const RemoteModules& modules, TraceSink& sink) {
    return std::make_unique<StepDecoder>(modules, sink);
}

}  // namespace branchfuzz
