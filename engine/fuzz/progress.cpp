#include "engine/fuzz/progress.h"

#include <fmt/core.h>

#include "tracer/base/interrupt.h"
#include "tracer/base/text.h"

namespace branchfuzz {

using std::chrono::duration_cast;

std::string Provenance::notes() const {
    const std::string when = fmt::format(
        "time:{},execs:{}", duration_cast<std::chrono::milliseconds>(time).count(), runs);
    return seed_name.empty() ? fmt::format("src:{:06},{}", parent_id, when)
                             : fmt::format("{},orig:{}", when, plain_word(seed_name));
}

Progress::Progress(const CampaignOptions& options, const StatsTotals& earlier)
    : last_find(earlier.last_find),
      last_crash(earlier.last_crash),
      last_hang(earlier.last_hang),
      timeout(options.timeout),
      cut_off(options.timeout),
      options_(options),
      earlier_(earlier) {}

bool Progress::is_over() const {
    return is_stopped() || (options_.run_limit && runs >= *options_.run_limit) ||
           (options_.time_limit && elapsed() >= *options_.time_limit);
}

bool Progress::is_stopped() const {
    return stopped_ || interrupt_requested();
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
            last_hang};
}

}  // namespace branchfuzz
