#include "tracer/process/conversations.h"

#include <charconv>

#include "tracer/abi/messages.h"
#include "tracer/base/error.h"
#include "tracer/base/text.h"
#include "tracer/process/target_process.h"

namespace branchfuzz {

abi::Endpoint parse_endpoint(std::string_view text) {
    using Kind = abi::Endpoint::Kind;
    abi::Endpoint endpoint;
    const std::string_view scheme = text.substr(0, text.find(':'));
    const std::string_view rest = text.substr(std::min(scheme.size() + 1, text.size()));
    if (scheme == "unix" && !rest.empty()) {
        if (!endpoint.name.assign(rest)) {
            throw Error(
                "the path of a Unix socket has at most {} bytes.\nGive the server a shorter one.",
                endpoint.name.view().size());
        }
        endpoint.kind = Kind::local;
        return endpoint;
    }
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), endpoint.port);
    if ((scheme == "tcp" || scheme == "udp") && error == std::errc{} && end == rest.end() &&
        endpoint.port != 0) {
        endpoint.kind = scheme == "tcp" ? Kind::tcp : Kind::udp;
        return endpoint;
    }
    throw Error(
        "--socket takes tcp:PORT, udp:PORT or unix:PATH, not '{}'.\nA port is from 1 to 65535, and "
        "needs no host: the program gets a network of its own.",
        printable(text));
}

std::string describe(const abi::Endpoint& endpoint) {
    using Kind = abi::Endpoint::Kind;
    if (endpoint.kind == Kind::local) return "unix:" + printable(endpoint.name.view());
    return fmt::format("{}:{}", endpoint.kind == Kind::tcp ? "tcp" : "udp", endpoint.port);
}

abi::Endpoint survey_endpoint(TargetSpec spec) {
    spec.mode = Mode::exec;
    spec.endpoint.is_dialled = false;
    spec.endpoint.address = {};
    TargetProcess process(spec, abi::Execution::counters, {});
    process.start([] {}, [] {});
    // With no message at all, a server of datagrams would never be spoken to.
    const Bytes empty_message(sizeof(abi::MessageLength));
    const ByteView input = empty_message;
    const Outcome outcome = process.run({&input, 1}, spec.snapshot_patience, [] {});
    const abi::Control& control = process.channel().control;
    // Many a server first checks that no other is running.
    if (outcome.input_touched) return spec.endpoint;
    spec.endpoint.is_dialled = control.unbound.size == 0 && control.dialled.size != 0;
    spec.endpoint.address = spec.endpoint.is_dialled ? control.dialled : control.unbound;
    spec.endpoint.address.size =
        std::min<socklen_t>(spec.endpoint.address.size, sizeof(sockaddr_storage));
    if (spec.endpoint.address.size == 0 && control.is_final) throw Error("{}", outcome.refusal);
    return spec.endpoint;
}

Conversation read_conversation(const abi::Conversation& log) {
    Conversation conversation;
    log.for_each([&](const abi::Conversation::Entry& entry, ByteView bytes) {
        conversation.push_back(
            {entry.is_ours, entry.is_close, entry.size, {bytes.begin(), bytes.end()}});
    });
    return conversation;
}

void write_conversation(const Conversation& conversation, abi::Conversation& log) {
    log.size = 0;
    for (const Utterance& each : conversation) log.add(each.is_ours, each.is_close, each.bytes);
}

}  // namespace branchfuzz
