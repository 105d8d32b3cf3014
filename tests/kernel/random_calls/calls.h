// What the parts of random_calls share. main.c says what the program does.
//
// A step makes a call or a few, and logs each with its result. No step may block, and none may log
// what depends on real time, on a process id or on the size of a socket's buffer.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/// The kinds of descriptor, and then what else can be asked for. Each is a bit in a set.
enum Feature {
    kPipe = 1 << 0,
    kStream = 1 << 1,
    kDatagram = 1 << 2,
    kSeqpacket = 1 << 3,
    kEventfd = 1 << 4,
    kTimerfd = 1 << 5,
    kSignalfd = 1 << 6,
    kFile = 1 << 7,
    kMemfd = 1 << 8,
    kEpoll = 1 << 9,
    kEdge = 1 << 10,    // Watches that are edge-triggered or one-shot.
    kNested = 1 << 11,  // Poll sets in poll sets.
    kBad = 1 << 12,     // Bad pointers and flags, and calls on the wrong kind of descriptor.

    kSockets = kStream | kDatagram | kSeqpacket,
    kAnyKind = kEdge - 1,
};

/// The steps use only descriptors from kFirstFd up to kEndFd.
enum { kFirstFd = 3, kEndFd = 24 };

/// The kind of each descriptor, or 0 if it is closed.
extern int kind_of[kEndFd];

bool has(int features);
/// A random number from 0 up to `end`.
int below(int end);
#define ONE_OF(...) \
    ((const long[]){__VA_ARGS__}[below(sizeof((const long[]){__VA_ARGS__}) / sizeof(long))])
/// Each of the bits with a chance of one half.
int some_of(int bits);
/// Seldom true, and never without kBad.
bool errs(void);
/// An open descriptor of one of these kinds, or -1 if there is none. It can err.
int pick(int kinds);

/// Starts a line of the log with a call and its result or error, and returns the result.
long logged(long result, const char* format, ...) __attribute__((format(printf, 2, 3)));

/// The signals that the steps send. They are always blocked.
sigset_t some_signals(int chosen);

// making.c
void make_descriptor(void);
void duplicate_descriptor(void);
void close_descriptor(void);

// transfers.c
void write_some(void);
void read_some(void);
void shut_socket_down(void);
void move_in_file(void);
void send_signal(void);
/// Fills a new pipe or socket until it takes no more, and empties it again.
void flood(int reader, int writer);

// waiting.c
void poll_some(void);
void select_some(void);
void change_watch(void);
void collect_events(void);

// settings.c
void change_flags(void);
void ask_about_descriptor(void);
void set_timer(void);
void change_signal_set(void);
