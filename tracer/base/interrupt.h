#pragma once

#include <chrono>
#include <exception>
#include <stop_token>

namespace branchfuzz {

/// Thrown by work that the user has asked to end.
class Interrupted : public std::exception {
public:
    [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// Makes SIGINT, SIGTERM and SIGHUP ask for an orderly end, and a closed pipe an error like any
/// other. If the end has not come 15 s later, the process exits with status 2.
void catch_interrupts();

/// Asks for an end as those signals do, but later. Only after `catch_interrupts`.
void interrupt_after(std::chrono::seconds time);

/// Makes a request through `stop` count as an interruption, for the calling thread alone.
void interrupt_this_thread_on(std::stop_token stop);

bool interrupt_requested();

inline void throw_if_interrupted() {
    if (interrupt_requested()) throw Interrupted();
}

}  // namespace branchfuzz
