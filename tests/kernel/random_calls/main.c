// random_calls FEATURES SEED INPUT: makes random calls on descriptors, and prints their results.
//
// SEED decides the calls before the program opens INPUT, and the number in INPUT those after it.
// FEATURES is `all`, or holds some of the words of kFeatureNames. It makes files where it runs.
#include <stdarg.h>
#include <stdlib.h>

#include "tests/kernel/random_calls/calls.h"

enum { kEarlySteps = 120, kLateSteps = 250 };

static const char* const kFeatureNames[] = {
    "pipe", "stream", "datagram", "seqpacket", "eventfd", "timerfd", "signalfd",
    "file", "memfd",  "epoll",    "edge",      "nested",  "bad"};

static const struct Step {
    void (*take)(void);
    /// It is taken only with one of these features.
    int features;
    int weight;
} kSteps[] = {
    {make_descriptor, kAnyKind, 3},    {duplicate_descriptor, kAnyKind, 1},
    {close_descriptor, kAnyKind, 3},   {write_some, kAnyKind & ~(kTimerfd | kSignalfd | kEpoll), 8},
    {read_some, kAnyKind, 8},          {shut_socket_down, kSockets, 1},
    {move_in_file, kFile | kMemfd, 3}, {send_signal, kSignalfd, 3},
    {poll_some, kAnyKind, 3},          {select_some, kAnyKind, 1},
    {change_watch, kEpoll, 8},         {collect_events, kEpoll, 8},
    {change_flags, kAnyKind, 1},       {ask_about_descriptor, kAnyKind, 2},
    {set_timer, kTimerfd, 3},          {change_signal_set, kSignalfd, 1},
};

int kind_of[kEndFd];
static int features_in_use;
static unsigned short random_state[3];

bool has(int features) {
    return (features_in_use & features) != 0;
}

int below(int end) {
    return (int)(nrand48(random_state) / 256 % end);
}

int some_of(int bits) {
    return (int)jrand48(random_state) & bits;
}

bool errs(void) {
    return has(kBad) && below(12) == 0;
}

int pick(int kinds) {
    if (errs()) return (int)ONE_OF(-1, 900, kFirstFd + below(kEndFd - kFirstFd));
    if (errs()) kinds = kAnyKind;
    int chosen = -1;
    for (int fd = kFirstFd, seen = 0; fd < kEndFd; ++fd) {
        if ((kind_of[fd] & kinds) != 0 && below(++seen) == 0) chosen = fd;
    }
    return chosen;
}

long logged(long result, const char* format, ...) {
    const int error = errno;
    va_list arguments;
    va_start(arguments, format);
    putchar('\n');
    vprintf(format, arguments);
    va_end(arguments);
    result == -1 ? printf(" = %s", strerrorname_np(error)) : printf(" = %ld", result);
    return result;
}

sigset_t some_signals(int chosen) {
    const int signals[] = {SIGUSR1, SIGUSR2, SIGPIPE, SIGRTMIN};
    sigset_t set;
    sigemptyset(&set);
    for (int i = 0; i < 4; ++i) {
        if (chosen & (1 << i)) sigaddset(&set, signals[i]);
    }
    return set;
}

static void take_steps(int count) {
    while (count > 0) {
        const struct Step* const step = &kSteps[below(sizeof kSteps / sizeof kSteps[0])];
        if (!has(step->features) || below(8) >= step->weight) continue;
        step->take();
        --count;
    }
}

int main(int argc, char** argv) {
    for (size_t i = 0; argc == 4 && i < sizeof kFeatureNames / sizeof kFeatureNames[0]; ++i) {
        if (strstr(argv[1], kFeatureNames[i]) || strcmp(argv[1], "all") == 0)
            features_in_use |= 1 << i;
    }
    if (!has(kAnyKind)) {
        fputs("usage: random_calls FEATURES SEED INPUT\n", stderr);
        return 2;
    }
    // The whole log is written at the end, so that it adds no calls to those that are tested.
    static char log[1 << 20];
    setvbuf(stdout, log, _IOFBF, sizeof log);
    const sigset_t all = some_signals(~0);
    sigprocmask(SIG_BLOCK, &all, NULL);

    random_state[1] = (unsigned short)atoi(argv[2]);
    for (int i = 0; i < 5; ++i) make_descriptor();
    take_steps(kEarlySteps);

    char text[16] = {0};
    const int input = (int)logged(open(argv[3], O_RDONLY), "open(input)");
    if (read(input, text, sizeof text - 1) < 0 || close(input) != 0) return 1;
    random_state[0] ^= (unsigned short)atoi(text);
    take_steps(kLateSteps);
    putchar('\n');
    return 0;
}
