#pragma once

#include "tests/packets/random_walk.h"
#include "tracer/decode/perf/kernel_record.h"

namespace branchfuzz::testing {

/// A fuzzed input for a decoder: a byte of options, the code, and then the trace.
struct TracedInput {
    static constexpr std::size_t kCodeSize = 640;

    static Bytes make(const RandomWalk& walk, ByteView trace, std::uint8_t options) {
        Bytes input{options};
        input.insert(input.end(), walk.code.begin(), walk.code.end());
        input.resize(1 + kCodeSize);
        input.insert(input.end(), trace.begin(), trace.end());
        return input;
    }

    explicit TracedInput(ByteView input)
        : trace(input.subspan(std::min(input.size(), 1 + kCodeSize))) {
        const auto flags = perf::load<std::uint8_t>(input);
        const auto code = perf::load<std::array<std::uint8_t, kCodeSize>>(input, 1);
        const ModuleId module =
            modules.add({"code", CodeImage::of_code({code.begin(), code.end()})});
        layout.add(RuntimeAddress{RandomWalk::kLoadAddress}, kCodeSize, {module, 0});
        options.arrivals = (flags & 1) != 0;
        if ((flags & 2) != 0) options.cpu = {6, 94, 3};
        cut = trace.size() * (flags >> 2) / 64;
    }

    /// Feeds the trace in two parts.
    void decode_with(StreamDecoder& decoder) const {
        decoder.set_layout(layout);
        decoder.feed(trace.first(cut));
        decoder.feed(trace.subspan(cut));
        decoder.finish();
    }

    ModuleSet modules;
    CodeLayout layout;
    DecodeOptions options;
    ByteView trace;
    std::size_t cut;
};

}  // namespace branchfuzz::testing
