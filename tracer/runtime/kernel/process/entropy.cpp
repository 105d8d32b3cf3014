#include "tracer/runtime/kernel/process/entropy.h"

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {

// SplitMix64, by Steele, Lea and Flood.
std::uint64_t Entropy::mix(std::uint64_t position) {
    std::uint64_t value = position * 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

long Entropy::fill(Address buffer, std::uint64_t size) {
    constexpr std::uint64_t kMostAtOnce = 32 << 20;
    size = std::min(size, kMostAtOnce);
    for (std::uint64_t done = 0; done < size; done += sizeof(std::uint64_t)) {
        const std::uint64_t word = next();
        if (!write_guest(buffer + done, &word, std::min(sizeof word, size - done))) {
            return done == 0 ? -EFAULT : static_cast<long>(done);
        }
    }
    return static_cast<long>(size);
}

long Entropy::getrandom(Call& call) {
    if (!call.kernel.is_repeatable()) return pass(call);
    constexpr unsigned kKnownFlags = 7;
    if ((call.number_at(2) & ~kKnownFlags) != 0) return -EINVAL;
    return call.kernel.run().entropy.fill(call.args[0], call.args[1]);
}

}  // namespace branchfuzz::runtime
