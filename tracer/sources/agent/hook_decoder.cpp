/// Hooks see functions begin and end, and nothing between. This tells that as calls and returns.
#include <algorithm>
#include <map>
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

Location function_around(Location location, const RemoteModules& modules) {
    if (location.is_outside()) return location;
    return location.with_offset(
        modules.image_of(location).function_start(location.offset).value_or(location.offset));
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

    /// A call that returns to some site.
    struct Call {
        std::optional<Branch> branch;
        Location function;
    };

    void take(Record record) override {
        const Location site = modules_.locate(record.to);
        if (site.is_outside() || record.mark() == Mark::stop) return;
        const Location function = call_to(record.to).function;
        last_exit_ = {};
        if (record.mark() == Mark::leave) {
            leave(function, hook_before(site));
        } else {
            enter(call_to(record.from),
                  {function, hook_before(site), modules_.locate(record.from)});
        }
    }

    void enter(const Call& call, Frame frame) {
        constexpr std::size_t kMostFrames = 1 << 20;
        if (call.branch) {
            come_back_to(call.function, call.branch->from);
            emit({call.branch->from, frame.function, call.branch->kind, call.branch->length});
        } else {
            frame.returns_to = {};
            if (!frames_.empty() && !std::exchange(frames_.back().is_outside, true))
                emit({frames_.back().hook, {}, BranchKind::call, kHookLength});
            RecordDecoder::insert({Event::Kind::entered, frame.function});
        }
        if (frames_.size() == kMostFrames) frames_.clear();
        frames_.push_back(frame);
    }

    void leave(Location function, Location hook) {
        come_back_to(function, hook);
        if (frames_.empty()) return;
        emit({hook, frames_.back().returns_to, BranchKind::ret, kHookLength});
        frames_.pop_back();
        last_exit_ = hook;
    }

    /// Execution is at `place`, in `function`. If that is an active one, all above it have been
    /// left by an exception or a longjmp.
    void come_back_to(Location function, Location place) {
        constexpr std::size_t kDeepestSearch = 4096;
        if (frames_.empty()) return;
        const Frame top = frames_.back();
        if (std::exchange(frames_.back().is_outside, false)) {
            RecordDecoder::insert(
                {Event::Kind::entered, top.hook.with_offset(top.hook.offset + kHookLength)});
        }
        const auto searched = std::span(frames_).last(std::min(frames_.size(), kDeepestSearch));
        const auto active =
            std::ranges::find(searched.rbegin(), searched.rend(), function, &Frame::function);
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
            come_back_to(function_around(call->from, modules_), call->from);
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
            if (call->from != innermost.hook &&
                function_around(call->from, modules_) == innermost.function) {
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

    const Call& call_to(abi::Site site) {
        const auto [known, is_new] = calls_.try_emplace(site);
        if (const Location location = modules_.locate(site); is_new && !location.is_outside()) {
            known->second = {call_returning_to(location, modules_),
                             function_around(location.with_offset(location.offset - 1), modules_)};
        }
        return known->second;
    }

    std::vector<Frame> frames_;
    std::uint32_t thread_ = 0;
    std::map<std::uint32_t, std::vector<Frame>> others_;
    /// The last hook, if that was of an exit.
    Location last_exit_;
    std::unordered_map<abi::Site, Call> calls_;
};

}  // namespace

std::unique_ptr<RecordDecoder> make_hook_decoder(const RemoteModules& modules, TraceSink& sink) {
    return std::make_unique<HookDecoder>(modules, sink);
}

std::optional<Edge> hook_edge(Record record, const RemoteModules& modules) {
    const Location site = modules.locate(record.to);
    if (site.is_outside()) return std::nullopt;
    const Location function = function_around(hook_before(site), modules);
    if (record.mark() == Mark::leave) return Edge{function, hook_before(site)};
    if (record.is_mark()) return std::nullopt;
    const std::optional<Branch> call = call_returning_to(modules.locate(record.from), modules);
    return Edge{call ? call->from : Location{}, function};
}

}  // namespace branchfuzz
