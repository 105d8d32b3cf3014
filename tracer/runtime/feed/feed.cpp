#include "tracer/runtime/feed/feed.h"

#include "tracer/runtime/feed/file_feed.h"
#include "tracer/runtime/feed/function_feed.h"
#include "tracer/runtime/feed/harness_feed.h"
#include "tracer/runtime/feed/socket/socket_feed.h"

namespace branchfuzz::runtime {

Feed& Feed::make(abi::Channel& channel, Arena& arena, FeedArea& shared) {
    if (channel.settings.endpoint) return arena.make<SocketFeed>(channel, shared);
    if (channel.settings.harness) return arena.make<HarnessFeed>(channel);
    if (channel.settings.function.is_on) return arena.make<FunctionFeed>(channel, shared.function);
    return arena.make<FileFeed>(channel.settings);
}

}  // namespace branchfuzz::runtime
