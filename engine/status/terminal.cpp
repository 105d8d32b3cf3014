#include "engine/status/terminal.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <clocale>
#include <csignal>

#include "tracer/base/error_stream.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::string_view kEnter = "\x1b[?1049h";
constexpr std::string_view kLeave = "\x1b[?1049l";
constexpr std::size_t kMostHeld = 2000;

std::atomic<bool> is_entered{false};

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool locale_is_utf8() {
    static const locale_t kLocale = newlocale(LC_CTYPE_MASK, "", nullptr);
    return kLocale != nullptr && nl_langinfo_l(CODESET, kLocale) == std::string_view("UTF-8");
}

ScreenFormat present_format() {
    ScreenFormat format{.colour = variable("NO_COLOR").empty(), .unicode = locale_is_utf8()};
    if (winsize size{};
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col * size.ws_row != 0) {
        format.columns = size.ws_col;
        format.rows = size.ws_row;
    }
    return format;
}

/// Ctrl-Z gives the shell its own screen back.
void suspend(int /*signal*/) {
    if (is_entered.exchange(false)) {
        [[maybe_unused]] const ssize_t sent = write(STDERR_FILENO, kLeave.data(), kLeave.size());
    }
    raise(SIGSTOP);
}

}  // namespace

bool Terminal::is_available() {
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return log_is_terminal() && (foreground <= 0 || foreground == getpgrp()) &&
           variable("TERM") != "dumb";
}

Terminal::Terminal() {
    std::signal(SIGTSTP, suspend);
    divert_log([this](const std::string& message) { hold(message); });
}

Terminal::~Terminal() {
    divert_log(nullptr);
    std::signal(SIGTSTP, SIG_DFL);
    if (is_entered.exchange(false)) write_to_stderr(kLeave);
    if (dropped_ != 0) note(fmt::format("{} earlier lines are left out", dropped_));
    for (const std::string& line : held_) note(line);
}

void Terminal::hold(const std::string& message) {
    const std::scoped_lock held(mutex_);
    for (std::string_view rest = message; !rest.empty();) held_.emplace_back(take_line(rest));
    for (; held_.size() > kMostHeld; ++dropped_) held_.pop_front();
}

void Terminal::draw(const InstanceStatus& status) {
    if (stderr_is_blocked()) return;
    drawn_in_ = present_format();
    std::vector<std::string> messages;
    {
        const std::scoped_lock held(mutex_);
        messages.assign(held_.end() - std::min<long>(std::ssize(held_), 16), held_.end());
    }
    std::string frame(is_entered.exchange(true) ? "" : kEnter);
    frame += "\x1b[H";
    std::string_view separator;
    for (const std::string& line : draw_screen(status, messages, drawn_in_))
        frame += fmt::format("{}{}\x1b[K", std::exchange(separator, "\r\n"), line);
    write_to_stderr(frame + "\x1b[J");
}

bool Terminal::is_stale() const {
    return present_format() != drawn_in_;
}

}  // namespace branchfuzz
