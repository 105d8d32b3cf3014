#include "tracer/runtime/feed/harness_feed.h"

#include "tracer/abi/harness.h"

namespace branchfuzz::runtime {

Feed::Use HarnessFeed::use_by(const Call& call) {
    return call.number == abi::kNextInputCall ? Use::reads : Use::none;
}

bool HarnessFeed::ends_run(const Call& call) const {
    return call.number == abi::kNextInputCall && call.args[2] != 0;
}

std::optional<long> HarnessFeed::answer(Call& call) {
    if (call.number != abi::kNextInputCall) return std::nullopt;
    const std::span<const std::uint8_t> input = serve::Server::input_of(channel_);
    const std::size_t size = std::min<std::size_t>(input.size(), call.args[1]);
    return write_guest(call.args[0] - size, input.data(), size) ? static_cast<long>(size) : -EFAULT;
}

}  // namespace branchfuzz::runtime
