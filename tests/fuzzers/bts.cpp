#include "tests/fuzzers/fuzzer.h"
#include "tests/fuzzers/traced_input.h"
#include "tracer/decode/edge_tally.h"

namespace branchfuzz::testing {

std::vector<Bytes> fuzzing_seeds() {
    const RandomWalk walk(1, 120);
    return {TracedInput::make(walk, walk.bts(), 101)};
}

void read_fuzzed(ByteView input) {
    const TracedInput traced(input);
    EdgeTally tally(traced.options.arrivals);
    BtsDecoder decoder(traced.modules, tally, traced.options);
    traced.decode_with(decoder);

    decoder.feed(traced.trace.first(traced.cut));
    decoder.insert({Event::Kind::thread, {}, 2});
    decoder.feed(traced.trace.subspan(traced.cut));
    decoder.end_threads(
        traced.layout.locate(RuntimeAddress{RandomWalk::kLoadAddress + traced.cut}));
    decoder.finish();
}

}  // namespace branchfuzz::testing
