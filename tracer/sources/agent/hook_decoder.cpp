/// Hooks see functions begin and end, and nothing between. This tells that as calls and returns.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "tracer/image/code_walk.h"
#include "tracer/sources/agent/exceptions.h"
#include "tracer/sources/agent/record_decoder.h"

namespace branchfuzz {
namespace {

using abi::Mark;
using abi::Record;

/// Of `call _penter`, and of `call _pexit`.
constexpr std::uint8_t kHookLength = 5;

Location hook_before(Location site) {
    return site.with_offset(site.offset - kHookLength);
}

/// The function whose call of _penter is at `hook`. One with no frame is not in .pdata, and then
/// the hook is its first instruction.
Location function_entered_at(Location hook, const RemoteModules& modules) {
    using Kind = FlowStop::Kind;
    constexpr int kMostBranchesInPrologue = 8;
    const CodeImage& image = modules.image_of(hook);
    const std::uint32_t start = image.function_start(hook.offset).value_or(hook.offset);
    FlowStop stop = next_stop(image, start, CpuMode::bits64);
    for (int i = 0; i < kMostBranchesInPrologue && stop.at < hook.offset; ++i) {
        if (stop.kind != Kind::call && stop.kind != Kind::conditional) break;
        stop = next_stop(image, stop.next, CpuMode::bits64);
    }
    return stop.at == hook.offset ? hook.with_offset(start) : hook;
}

class HookDecoder final : public RecordDecoder {
public:
    using RecordDecoder::RecordDecoder;

private:
    struct Frame {
        Location function;
        /// Its call of _penter. That stands in for a place in it that no hook has seen.
        Location hook;
        Location returns_to;
        /// It has called code that is not covered, which has called back.
        bool is_outside = false;
    };

    void take(Record record) override {
        const Location site = modules_.locate(record.to);
        if (site.is_outside() || record.mark() == Mark::stop) return;
        const Location hook = hook_before(site);
        last_exit_ = {};
        if (record.mark() == Mark::leave) return leave(hook);

        const auto [function, is_new_function] = functions_.try_emplace(record.to);
        if (is_new_function) starts_.insert(function->second = function_entered_at(hook, modules_));
        const Location caller = modules_.locate(record.from);
        const auto [call, is_new_call] = calls_.try_emplace(record.from);
        if (is_new_call) call->second = call_returning_to(caller, modules_);
        enter(call->second, {function->second, hook, caller});
    }

    [[nodiscard]] Location function_around(Location place) const {
        const Location listed =
            place.with_offset(modules_.image_of(place).function_start(place.offset).value_or(0));
        const auto after = starts_.upper_bound(place);
        return after == starts_.begin() ? listed : std::max(listed, *std::prev(after));
    }

    void enter(const std::optional<Branch>& call, Frame frame) {
        constexpr std::size_t kMostFrames = 1 << 20;
        if (call) {
            come_back_to(call->from);
            emit({call->from, frame.function, call->kind, call->length});
        } else {
            frame.returns_to = {};
            if (!frames_.empty() && !std::exchange(frames_.back().is_outside, true))
                emit({frames_.back().hook, {}, BranchKind::call, kHookLength});
            RecordDecoder::insert({Event::Kind::entered, frame.function});
        }
        if (frames_.size() == kMostFrames) frames_.clear();
        frames_.push_back(frame);
    }

    void leave(Location hook) {
        come_back_to(hook);
        if (frames_.empty()) return;
        emit({hook, frames_.back().returns_to, BranchKind::ret, kHookLength});
        frames_.pop_back();
        last_exit_ = hook;
    }

    /// Execution is at `place`. If that is in an active function, all above that have been left by
    /// an exception or a longjmp.
    void come_back_to(Location place) {
        constexpr std::size_t kDeepestSearch = 4096;
        if (frames_.empty()) return;
        const Frame top = frames_.back();
        if (std::exchange(frames_.back().is_outside, false)) {
            RecordDecoder::insert(
                {Event::Kind::entered, top.hook.with_offset(top.hook.offset + kHookLength)});
        }
        const auto searched = std::span(frames_).last(std::min(frames_.size(), kDeepestSearch));
        const auto active = std::ranges::find(searched.rbegin(), searched.rend(),
                                              function_around(place), &Frame::function);
        if (active == searched.rend() || active == searched.rbegin()) return;
        frames_.resize(frames_.size() - (active - searched.rbegin()));
        frames_.back().is_outside = false;
        emit({top.hook, place, BranchKind::indirect_jump, kHookLength});
    }

    void insert(const Event& event) override {
        if (event.kind == Event::Kind::thread) {
            others_[std::exchange(thread_, event.number)].swap(frames_);
            frames_.clear();
            frames_.swap(others_[thread_]);
        }
        RecordDecoder::insert(event);
    }

    bool end(const Outcome* outcome) override {
        if (outcome != nullptr && outcome->kind == Outcome::Kind::crashed)
            add_last_step(outcome->crash);
        if (thread_ != 0 && outcome == nullptr) insert({Event::Kind::thread});
        frames_.clear();
        others_.clear();
        thread_ = 0;
        last_exit_ = {};
        return true;
    }

    /// No hook sees the branch to a crash outside the covered code, but the stack shows a call.
    void add_last_step(const Crash& crash) {
        if (!crash.location.is_outside()) return;
        const std::optional<Branch> call = last_call(crash);
        if (call) {
            come_back_to(call->from);
            emit(*call);
        } else if (crash.wild_pc && !last_exit_.is_outside()) {
            emit({last_exit_, {}, BranchKind::ret, kHookLength});
        }
    }

    [[nodiscard]] std::optional<Branch> last_call(const Crash& crash) const {
        if (frames_.empty() || crash.callers.empty()) return std::nullopt;
        const Frame& innermost = frames_.back();
        // The agent stops abort() at its first instruction, so its return address is on top.
        if (crash.exception == protocol::Exception::kAbort)
            return call_returning_to(crash.callers.front(), modules_);
        // Deeper in a library there may be stale ones, of calls that have returned.
        for (const Location caller : crash.callers) {
            const std::optional<Branch> call = call_returning_to(caller, modules_);
            if (!call || caller == innermost.returns_to) break;
            if (call->from != innermost.hook && function_around(call->from) == innermost.function) {
                return !crash.wild_pc || may_go_wild(*call) ? call : std::nullopt;
            }
            if (crash.wild_pc) break;
        }
        return std::nullopt;
    }

    [[nodiscard]] bool may_go_wild(const Branch& call) const {
        const CodeImage& image = modules_.image_of(call.from);
        return call.kind == BranchKind::indirect_call ||
               image.code_at(next_stop(image, call.from.offset, CpuMode::bits64).target).empty();
    }

    std::vector<Frame> frames_;
    std::uint32_t thread_ = 0;
    std::map<std::uint32_t, std::vector<Frame>> others_;
    /// The last hook, if that was of an exit.
    Location last_exit_;
    /// By the site after each call of _penter, and after each other call.
    std::unordered_map<abi::Site, Location> functions_;
    std::unordered_map<abi::Site, std::optional<Branch>> calls_;
    /// Of the functions that have been entered.
    std::set<Location> starts_;
};

}  // namespace

std::unique_ptr<RecordDecoder> make_hook_decoder(const RemoteModules& modules, TraceSink& sink) {
    return std::make_unique<HookDecoder>(modules, sink);
}

std::optional<Edge> hook_edge(Record record, const RemoteModules& modules) {
    const Location site = modules.locate(record.to);
    if (site.is_outside()) return std::nullopt;
    if (record.mark() == Mark::leave) return Edge{hook_before(site), {}};
    if (record.is_mark()) return std::nullopt;
    const std::optional<Branch> call = call_returning_to(modules.locate(record.from), modules);
    return Edge{call ? call->from : Location{}, function_entered_at(hook_before(site), modules)};
}

}  // namespace branchfuzz
