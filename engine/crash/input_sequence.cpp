#include "engine/crash/input_sequence.h"

#include "engine/edit/reducer.h"
#include "tracer/abi/harness.h"

namespace branchfuzz {

constexpr Encoding kInputSize{4, false};

void add_to_sequence(Bytes& sequence, ByteView input) {
    if (sequence.empty()) sequence.assign(abi::kSequenceMagic.begin(), abi::kSequenceMagic.end());
    std::ranges::copy(kInputSize.write(input.size()), std::back_inserter(sequence));
    sequence.insert(sequence.end(), input.begin(), input.end());
}

namespace {

/// Where each input starts, with its size.
std::vector<std::size_t> starts_in(ByteView sequence) {
    std::vector<std::size_t> starts;
    for (std::size_t at = abi::kSequenceMagic.size(); at < sequence.size();
         at += kInputSize.size + kInputSize.load(&sequence[at]))
        starts.push_back(at);
    return starts;
}

}  // namespace

std::optional<Bytes> find_crashing_sequence(const std::vector<Bytes>& earlier, ByteView last,
                                            const std::function<bool(ByteView)>& crashes) {
    Mutant sequence;
    for (const Bytes& input : earlier) add_to_sequence(sequence.data, input);
    add_to_sequence(sequence.data, last);
    if (earlier.empty() || !crashes(sequence.data)) return std::nullopt;

    int tries_left = 200;
    Reducer reducer(sequence, Reducer::one_by_one([&](ByteView fewer) {
                        return tries_left-- > 0 && crashes(fewer);
                    }));
    for (std::size_t count = (earlier.size() + 1) / 2; count > 0 && tries_left > 0; count /= 2) {
        const std::vector<std::size_t> starts = starts_in(sequence.data);
        std::vector<Patch> cuts;
        for (std::size_t i = 0; i + 1 < starts.size(); i += count)
            cuts.push_back(
                {starts[i], starts[std::min(i + count, starts.size() - 1)] - starts[i], {}});
        reducer.attempt_each(cuts);
    }
    return std::move(sequence.data);
}

}  // namespace branchfuzz
