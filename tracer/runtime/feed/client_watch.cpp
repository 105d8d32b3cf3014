#include "tracer/runtime/feed/client_watch.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/serve/endpoint.h"

namespace branchfuzz::runtime {

void ClientWatch::look(Kernel& kernel, const Awaited& awaited) {
    abi::Channel& channel = kernel.channel();
    const Descriptors& table = kernel.descriptors();
    if (channel.control.run.input_touched || !table.may_hear_from_outside()) return;
    serve::ListenerList listeners;
    for (int fd = 0; fd < table.end(); ++fd) {
        const Descriptor& socket = table.peek(fd);
        if (socket.kind != Descriptor::Kind::socket || socket.object != Descriptor::kNamed ||
            !awaited.may_watch(table, fd))
            continue;
        if (const auto name = serve::listening_name(fd)) listeners.add(*name);
    }
    if (listeners.empty()) return;

    // An idle process looks every 10 ms, so a longer gap was work.
    constexpr std::int64_t kLongestGap = 50 * abi::kMillisecond;
    const std::int64_t now = abi::now();
    const std::int64_t gap = now - std::exchange(last_look_, now);
    waited_ = gap < kLongestGap ? waited_ + gap : 0;
    // The listener may be a helper, beside a script or a main thread that is yet to use the input.
    const bool may_be_helper =
        kernel.scheduler().threads().front()->wait.is_sleep() ||
        (channel.survey.program_count > 1 && kernel.run().processes.is_another_active());
    if (waited_ > (may_be_helper ? 10 * abi::kSecond : 300 * abi::kMillisecond))
        listeners.refuse_without_endpoint(channel);
}

}  // namespace branchfuzz::runtime
