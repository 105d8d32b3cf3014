#include "engine/replay/triage.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>

#include "engine/store/crash_inputs.h"
#include "tracer/base/cores.h"
#include "tracer/base/log.h"
#include "tracer/base/progress_bar.h"

namespace branchfuzz {
namespace {

using Group = Triage::Group;

/// What a native crash tells by itself: its signal, instruction and innermost return addresses.
using Look = CrashGroup;

Look look_of(CodeGuide& guide, const Crash& crash, const CrashGroup& group) {
    constexpr std::size_t kCallers = 4;
    Look look{crash.signal, crash.callers, group.label};
    look.places.resize(
        has_exact_signature(guide, crash) ? 0 : std::min(kCallers, crash.callers.size()));
    look.places.push_back(crash.location);
    return look;
}

void merge(Group& into, Group from) {
    const auto rank = [](const Group& each) {
        return std::tie(each.smallest.size, each.smallest.path);
    };
    if (into.inputs.empty() || rank(from) < rank(into)) {
        into.smallest = std::move(from.smallest);
        into.record = std::move(from.record);
        into.failed_check = from.failed_check;
    }
    into.inputs.insert(into.inputs.end(), from.inputs.begin(), from.inputs.end());
}

/// Collects examinations. Thread-safe.
class Sorter {
public:
    void add(CodeGuide& guide, const fs::path& path, Examination examined) {
        CrashRecord& record = examined.record;
        Likeness likeness = record.crashed() ? likeness_of(guide, record) : Likeness{};
        record.trace = {};
        const std::scoped_lock held(mutex_);
        result_.input_touched = result_.input_touched || record.outcome.input_touched;
        if (!record.crashed()) {
            result_.others.push_back({path, record.outcome});
            return;
        }
        result_.likenesses[path] = std::move(likeness);
        const Look look = look_of(guide, record.outcome.crash, examined.group);
        if (examined.has_history) {
            CrashGroup& known = group_of_look_.try_emplace(look, examined.group).first->second;
            known = std::min(known, examined.group);
        }
        Group& group = examined.has_history ? groups_[examined.group]
                                            : without_history_[{look, examined.group}];
        merge(group,
              {{}, {path}, {path, record.input.size()}, std::move(record), examined.failed_check});
    }

    /// A crash that would not happen under the tracer joins one that looks the same and did.
    Triage finish() {
        for (auto& [key, group] : without_history_) {
            const auto known = group_of_look_.find(key.first);
            Group& into = groups_[known != group_of_look_.end() ? known->second : key.second];
            if (!into.inputs.empty()) group.record.places = into.record.places;
            merge(into, std::move(group));
        }
        for (auto& [key, group] : groups_) {
            group.group = key;
            std::ranges::sort(group.inputs);
            result_.groups.push_back(std::move(group));
        }
        std::ranges::sort(result_.others, {}, &Triage::Other::input);
        return std::move(result_);
    }

private:
    std::mutex mutex_;
    std::map<CrashGroup, Group> groups_;
    std::map<std::pair<Look, CrashGroup>, Group> without_history_;
    std::map<Look, CrashGroup> group_of_look_;
    Triage result_;
};

std::optional<Bytes> read_or_skip(const InputFile& file) {
    try {
        return read_crash_input(file);
    } catch (const Error& error) {
        warn(fmt::format("{}\nIt is skipped.", error.what()));
        return std::nullopt;
    }
}

/// Calls `work(examiner, index)` for each index below `count`.
void share_out(const std::string& label, std::size_t count, TriageJob& job,
               const std::function<void(Examiner&, std::size_t)>& work) {
    const std::vector<int>& cores = job.cores;
    ProgressBar bar(label, count);
    std::atomic<std::size_t> next{0};
    const auto serve = [&](std::size_t worker) {
        pin_thread(cores[worker]);
        for (std::size_t index = next++; index < count && !tbb::is_current_task_group_canceling();
             index = next++) {
            work(job.examiners[worker], index);
            bar.advance();
        }
    };
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, cores.size());
    tbb::task_arena(static_cast<int>(cores.size())).execute([&] {
        tbb::parallel_for(std::size_t{0}, cores.size(), serve, tbb::simple_partitioner());
    });
}

}  // namespace

Triage triage(std::deque<TriageJob>& jobs) {
    // They are said to crash, so one that does not deserves more tries than usual.
    constexpr int kTries = 10;
    Sorter sorter;
    std::map<fs::path, const TriageJob*> job_of;
    for (TriageJob& job : jobs) {
        for (const InputFile& file : job.files) job_of[file.path] = &job;
        share_out(
            "running crashes", job.files.size(), job, [&](Examiner& examiner, std::size_t index) {
                const InputFile& file = job.files[index];
                const std::optional<Bytes> input = read_or_skip(file);
                if (!input) return;
                sorter.add(
                    examiner.guide(), file.path,
                    examiner.examine(
                        {.input = *input,
                         .timeout = job.hangs.contains(file.path) ? job.hang_timeout : job.timeout,
                         .tries = kTries,
                         .schedule = schedule_of(file.path)}));
            });
    }
    Triage result = sorter.finish();
    for (TriageJob& job : jobs) {
        share_out("reproducing groups", result.groups.size(), job,
                  [&](Examiner& examiner, std::size_t index) {
                      Group& group = result.groups[index];
                      if (job_of.at(group.smallest.path) != &job) return;
                      examiner.count_reproductions(group.record, job.timeout);
                      group.cause = job.search_cause({group.record, group.failed_check, false},
                                                     examiner.guide());
                  });
    }
    std::ranges::sort(result.groups, [](const Group& left, const Group& right) {
        return std::tuple(right.rank(), right.inputs.size(), left.inputs.front()) <
               std::tuple(left.rank(), left.inputs.size(), right.inputs.front());
    });
    return result;
}

Fate Triage::fate_of(const Group& group) const {
    Fate fate = Fate::is_new;
    for (const Change& change : changes) {
        if (change.group && &groups[*change.group] == &group) fate = std::min(fate, change.fate);
    }
    return fate;
}

}  // namespace branchfuzz
