#include "tests/fuzzers/fuzzer.h"
#include "tests/fuzzers/traced_input.h"
#include "tracer/decode/pt_counter.h"
#include "tracer/decode/pt_splicer.h"

namespace branchfuzz::testing {

std::vector<Bytes> fuzzing_seeds() {
    std::vector<Bytes> seeds;
    for (unsigned forms = 0; forms <= encode::kAllForms; forms += 17) {
        const RandomWalk walk(forms, 150, forms);
        seeds.push_back(TracedInput::make(walk, walk.trace, forms * 3));
    }
    return seeds;
}

void read_fuzzed(ByteView input) {
    const TracedInput traced(input);
    DecodeOptions options = traced.options;
    // The first pass has no tables, and the second has.
    options.bytes_before_tables = traced.trace.size();
    PtCounter counter(traced.modules, options);
    traced.decode_with(counter);

    // The second time through the splicer, which must not trouble the warm decoder either.
    PtSplicer splicer;
    const auto output = [&](ByteView bytes) { counter.feed(bytes); };
    splicer.feed(traced.trace.first(traced.cut), output);
    splicer.cut();
    counter.insert({Event::Kind::thread});
    splicer.feed(traced.trace.subspan(traced.cut), output);
    counter.finish();

    EdgeTally tally(traced.options.arrivals);
    PtHistory history(traced.modules, tally, 1, traced.options);
    history.set_clock(
        PtClock({.mtc_period = 3, .numerator = 250, .denominator = 2, .nominal_ratio = 30}));
    traced.decode_with(history);
}

}  // namespace branchfuzz::testing
