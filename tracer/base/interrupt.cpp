#include "tracer/base/interrupt.h"

#include <atomic>
#include <csignal>

namespace branchfuzz {
namespace {

std::atomic<bool> requested{false};

}  // namespace

void catch_interrupts() {
    struct sigaction action{};
    action.sa_handler = [](int) { requested = true; };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    struct sigaction hangup{};
    sigaction(SIGHUP, nullptr, &hangup);
    // nohup has asked for it to be ignored.
    if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
}

bool interrupt_requested() {
    return requested.load(std::memory_order_relaxed);
}

}  // namespace branchfuzz
