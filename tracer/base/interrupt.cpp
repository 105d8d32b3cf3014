#include "tracer/base/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace branchfuzz {
namespace {

std::atomic<bool> requested{false};
thread_local std::stop_token own_stop;

void on_interrupt(int signal) {
    // A write to a pipe that nobody reads, or to a lost network disk, never returns. All that is
    // stored is safe against a kill, so the process then just ends.
    constexpr unsigned kSecondsToEnd = 15;
    constexpr int kFailed = 2;
    if (!requested.exchange(true)) {
        alarm(kSecondsToEnd);
    } else if (signal == SIGALRM) {
        _exit(kFailed);
    }
}

}  // namespace

void catch_interrupts() {
    struct sigaction action{};
    action.sa_handler = on_interrupt;
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM, SIGALRM}) sigaction(signal, &action, nullptr);
    struct sigaction hangup{};
    sigaction(SIGHUP, nullptr, &hangup);
    // nohup has asked for it to be ignored.
    if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
}

void interrupt_after(std::chrono::seconds time) {
    if (!requested) alarm(static_cast<unsigned>(time.count()));
}

void interrupt_this_thread_on(std::stop_token stop) {
    own_stop = std::move(stop);
}

bool interrupt_requested() {
    return requested.load(std::memory_order_relaxed) || own_stop.stop_requested();
}

}  // namespace branchfuzz
