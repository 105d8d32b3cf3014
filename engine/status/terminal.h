#pragma once

#include <deque>
#include <mutex>

#include "engine/status/screen.h"

namespace branchfuzz {

/// Shows the status screen on standard error, in the terminal's alternate screen. Meanwhile the log
/// is held back; it is printed when the screen goes, so that it stays in the scrollback.
///
/// The cursor and the terminal's modes are left alone, so a kill leaves a usable shell.
class Terminal {
public:
    /// Whether standard error is a terminal that can show it, with this process in the foreground.
    static bool is_available();

    Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    void draw(const InstanceStatus& status);
    /// Whether the terminal has been resized since it was last drawn on.
    [[nodiscard]] bool is_stale() const;

private:
    void hold(const std::string& message);

    ScreenFormat drawn_in_;
    std::mutex mutex_;
    std::deque<std::string> held_;
    std::size_t dropped_ = 0;
};

}  // namespace branchfuzz
