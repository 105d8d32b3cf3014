#include "engine/cause/branch_watch.h"

#include <unordered_set>

#include "engine/cause/settled_values.h"

namespace branchfuzz {
namespace {

class BranchWatch {
public:
    BranchWatch(History& history, HistoryCode& code, std::span<const WatchedBranch> branches,
                std::size_t input_size)
        : history_(history), code_(code), settled_(history), watches_(branches.size()) {
        constexpr std::size_t kMostFollowed = 64 << 10;
        for (std::uint32_t offset = 0; offset < std::min(input_size, kMostFollowed); ++offset)
            data_.mark_memory(abi::kInputAddress + offset, {0xff, {.bytes = {offset, offset}}});
        for (std::size_t index = 0; index < branches.size(); ++index) {
            const auto watch = [&](Location place, Role role) {
                const std::uint64_t pc = history.address_of(place);
                if (pc == 0) return;
                roles_.emplace(pc, std::pair(&watches_[index], role));
                filter_.set(pc % filter_.size());
            };
            watch(branches[index].branch, Role::branch);
            watch(branches[index].compare, Role::compare);
            watch(branches[index].call, Role::call);
        }
    }

    void pass(const CodeStretch& stretch) {
        if (stretch.is_kernels()) {
            settled_.pass_kernel(stretch.records);
            return data_.pass_kernel(stretch.records);
        }
        // The dynamic loader's work is long, and decides nothing.
        if (!has_begun_) {
            const History::LoadedModule* const module = history_.module_at(stretch.start.pc);
            has_begun_ = settled_.has_used_input() || (module != nullptr && module->is_covered);
            if (!has_begun_) return;
        }
        data_.select(stretch.slot);
        settled_.select(stretch.slot, code_.is_own(stretch.start.pc));
        for (const HistoryCode::Executed& executed : code_.executed_in(stretch)) {
            if (settled_.has_used_input()) follow_input(executed);
            settled_.pass(executed);
            const std::uint64_t pc = executed.instruction.pc;
            if (!filter_[pc % filter_.size()]) continue;
            for (auto [each, end] = roles_.equal_range(pc); each != end; ++each)
                note(*each->second.first, each->second.second, stretch.at(pc));
        }
    }

    [[nodiscard]] std::vector<BranchSighting> sightings() const {
        std::vector<BranchSighting> all;
        all.reserve(watches_.size());
        for (const Watch& watch : watches_)
            all.push_back(settled_.has_used_input() ? watch.sighting : BranchSighting{});
        return all;
    }

private:
    enum class Role : std::uint8_t { branch, compare, call };

    struct Watch {
        BranchSighting sighting;
        std::optional<Moment> compare;
        InputSpan compared;
        /// Since its call.
        InputSpan first_decided;
    };

    /// The mark of the index, if the instruction reads a table with one. A pointer is no entry of
    /// a table, or all that hangs from it would seem to be made from the input.
    Mark index_of(const HistoryCode::Executed& executed) {
        const Effects& effects = executed.instruction.effects;
        const std::uint64_t marked = effects.accesses[0].registers & data_.marked_units();
        Mark index;
        if (marked == 0 || executed.records.empty()) return index;
        const FlowRecord& access = executed.records.front();
        const bool jumps =
            (effects.units_written & register_file::unit_of(register_file::kSubject)) != 0;
        if (!access.reads() || (access.size() > sizeof(int) && !jumps) ||
            !settled_.is_settled(access))
            return index;
        for (unsigned number = 0; number < 16; ++number) {
            if ((marked >> number & 1) != 0) index |= data_.register_mark(number * 8, 8);
        }
        return index;
    }

    /// Whether the program's own code writes at an index that is made from the input, for the first
    /// time with this instruction.
    bool changes_table(const HistoryCode::Executed& executed) {
        const HistoryCode::Instruction& instruction = executed.instruction;
        return (instruction.effects.accesses[0].registers & data_.marked_units()) != 0 &&
               !executed.records.empty() && executed.records.front().writes() &&
               executed.records.front().size() <= sizeof(std::uint64_t) &&
               code_.is_own(instruction.pc) && table_changers_.insert(instruction.pc).second;
    }

    void follow_input(const HistoryCode::Executed& executed) {
        const Effects& effects = executed.instruction.effects;
        if (changes_table(executed)) settled_.doubt_table_of(executed.records.front());
        const Mark index = index_of(executed);
        if (index.bits == 0 && !data_.may_concern(effects, executed.records)) return;
        data_.begin(effects, executed.records);
        data_.finish();
        for (const Link& link : index.bits != 0 ? effects.links : std::span<const Link>()) {
            if (link.from.is_memory() && !link.to.is_memory())
                data_.mark_register(link.to.offset, link.to.size, {0xff, index.tags});
        }
        if (effects.kind != Effects::Kind::decides || in_call_ == nullptr) return;
        in_call_->first_decided = subject();
        if (!in_call_->first_decided.is_empty()) in_call_ = nullptr;
    }

    [[nodiscard]] InputSpan subject() const {
        return data_.register_mark(register_file::kSubject, 8).tags.bytes;
    }

    void note(Watch& watch, Role role, Moment now) {
        BranchSighting& sighting = watch.sighting;
        if (role == Role::compare) {
            watch.compare = now;
            watch.compared = data_.register_mark(register_file::kFlags, 1).tags.bytes;
        }
        if (role == Role::call) (in_call_ = &watch)->first_decided = {};
        if (role != Role::branch) return;
        in_call_ = nullptr;
        const std::optional<Moment> compare = std::exchange(watch.compare, std::nullopt);
        if (!std::exchange(sighting.has_run, true)) sighting.compare = compare;
        sighting.is_settled = sighting.is_settled && settled_.is_subject_settled();
        if (sighting.bytes_in_call.is_empty()) sighting.bytes_in_call = watch.first_decided;
        if (!sighting.bytes.is_empty()) return;
        // A switch's entry may be a pointer, but its check of bounds has seen the index.
        sighting.bytes = compare && subject().is_empty() ? watch.compared : subject();
        if (!sighting.bytes.is_empty()) sighting.compare = compare;
    }

    History& history_;
    HistoryCode& code_;
    MarkedData data_{MarkedData::Direction::forward};
    SettledValues settled_;
    bool has_begun_ = false;
    std::unordered_set<std::uint64_t> table_changers_;
    std::vector<Watch> watches_;
    /// By address, and a bit for the remainder of each of those.
    std::unordered_multimap<std::uint64_t, std::pair<Watch*, Role>> roles_;
    std::bitset<1 << 18> filter_;
    /// The one whose call is running, until that has branched on the input.
    Watch* in_call_ = nullptr;
};

}  // namespace

std::vector<BranchSighting> watch_branches(History& history, CodeGuide& guide,
                                           std::span<const WatchedBranch> branches,
                                           std::size_t input_size) {
    HistoryCode code(history, guide);
    history.go_to(history.start());
    BranchWatch watch(history, code, branches, input_size);
    history.scan_forward([&](const Chunk& chunk) {
        code.begin_chunk();
        for (const CodeStretch& stretch : chunk) watch.pass(stretch);
        return true;
    });
    return watch.sightings();
}

}  // namespace branchfuzz
