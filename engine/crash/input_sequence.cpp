#include "engine/crash/input_sequence.h"

#include "tracer/abi/harness.h"

namespace branchfuzz {

void add_to_sequence(Bytes& sequence, ByteView input) {
    if (sequence.empty()) sequence.assign(abi::kSequenceMagic.begin(), abi::kSequenceMagic.end());
    for (unsigned shift = 0; shift < 32; shift += 8) sequence.push_back(input.size() >> shift);
    sequence.insert(sequence.end(), input.begin(), input.end());
}

namespace {

Bytes sequence_of(const std::vector<Bytes>& earlier, ByteView last) {
    Bytes sequence;
    for (const Bytes& input : earlier) add_to_sequence(sequence, input);
    add_to_sequence(sequence, last);
    return sequence;
}

}  // namespace

std::optional<Bytes> find_crashing_sequence(std::vector<Bytes> earlier, ByteView last,
                                            const std::function<bool(ByteView)>& crashes) {
    if (earlier.empty() || !crashes(sequence_of(earlier, last))) return std::nullopt;
    int tries_left = 200;
    for (std::size_t size = (earlier.size() + 1) / 2; size > 0; size /= 2) {
        for (std::size_t at = 0; at < earlier.size() && tries_left-- > 0;) {
            std::vector<Bytes> fewer = earlier;
            const auto first = fewer.begin() + static_cast<long>(at);
            fewer.erase(first, first + static_cast<long>(std::min(size, fewer.size() - at)));
            if (crashes(sequence_of(fewer, last))) {
                earlier = std::move(fewer);
            } else {
                at += size;
            }
        }
    }
    return sequence_of(earlier, last);
}

}  // namespace branchfuzz
