#include "engine/fuzz/progress.h"

#include <fmt/core.h>

#include "tracer/base/interrupt.h"
#include "tracer/base/text.h"

namespace branchfuzz {

using std::chrono::duration_cast;

std::string Provenance::notes() const {
    std::string when = fmt::format("time:{},execs:{}",
                                   duration_cast<std::chrono::milliseconds>(time).count(), runs);
    if (schedule != kUsualSchedule) when += fmt::format(",schedule:{}", schedule);
    if (!seed_name.empty()) return fmt::format("{},orig:{}", when, plain_word(seed_name));
    if (!source.empty()) return fmt::format("sync:{},{}", plain_word(source, 32), when);
    // A crash's name must have room for its other notes in 255 bytes.
    if (!description.empty()) when += ",op:" + plain_word(description, 48);
    return fmt::format("src:{:06},{}", parent_id, when);
}

Progress::Progress(const CampaignOptions& options, CampaignFolder& folder)
    : corpus_checked(folder.earlier_totals().corpus_checked),
      last_find(folder.earlier_totals().last_find),
      last_crash(folder.earlier_totals().last_crash),
      last_hang(folder.earlier_totals().last_hang),
      timeout(options.timeout),
      cut_off(options.timeout),
      options_(options),
      earlier_(folder.earlier_totals()),
      had_queue_(!folder.queue().earlier().empty()) {
    for (const Shelf::Item& item : folder.queue().earlier())
        imported += note_in_name(item.file.path.filename().native(), "sync") ? 1 : 0;
}

bool Progress::is_over() const {
    return is_stopped() || (options_.run_limit && runs >= *options_.run_limit) ||
           (options_.time_limit && elapsed() >= *options_.time_limit);
}

bool Progress::is_stopped() const {
    return stopped_ || interrupt_requested();
}

bool Progress::are_runs_slow() const {
    return !options_.must_repeat && run_time.load() > std::chrono::microseconds(500);
}

void Progress::set_mode(ModeInUse mode) {
    const std::scoped_lock held(mode_mutex_);
    mode_ = std::move(mode);
}

Progress::ModeInUse Progress::mode() const {
    const std::scoped_lock held(mode_mutex_);
    return mode_;
}

Provenance Progress::stamp(Provenance origin) const {
    origin.time = std::chrono::seconds(earlier_.run_time) + elapsed();
    origin.runs = earlier_.execs_done + runs;
    return origin;
}

StatsTotals Progress::totals() const {
    return {earlier_.run_time + duration_cast<std::chrono::seconds>(elapsed()).count(),
            earlier_.execs_done + runs,
            earlier_.cycles_done,
            last_find,
            last_crash,
            last_hang,
            earlier_.total_crashes + crashing_runs,
            earlier_.total_timeouts + timeouts,
            earlier_.lost_traces + lost_traces,
            earlier_.refused_runs + refused_runs,
            corpus_checked};
}

}  // namespace branchfuzz
