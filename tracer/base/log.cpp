#include "tracer/base/log.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "tracer/base/error_stream.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

std::mutex log_mutex;
std::function<void(const std::string&)> diversion;
LogCopy* log_copy = nullptr;

void write_text(const std::string& text, bool is_progress) {
    static bool progress_shown = false;
    const std::scoped_lock held(log_mutex);
    if (diversion) {
        if (!is_progress) diversion(text);
        return;
    }
    write_to_stderr((progress_shown ? "\r\x1b[K" : "") + text);
    progress_shown = is_progress;
}

void print_message(std::string_view label, std::string_view message) {
    std::string text = label.empty() ? "" : std::string(label) + ": ";
    const std::string indent(text.size(), ' ');
    for (std::size_t end = 0; (end = message.find('\n')) != std::string_view::npos;) {
        text += printable(message.substr(0, end)) + '\n' + indent;
        message.remove_prefix(end + 1);
    }
    write_text(text + printable(message) + '\n', false);
}

}  // namespace

void log_line(std::string_view label, std::string_view message) {
    if (const std::scoped_lock held(log_mutex); log_copy != nullptr) {
        log_copy->messages_.push_back({std::string(label), std::string(message)});
        if (log_copy->original_ == LogCopy::Original::dropped) return;
    }
    print_message(label, message);
}

void note_delay(std::string_view message) {
    print_message("", message);
}

LogCopy::LogCopy(Original original) : original_(original) {
    const std::scoped_lock held(log_mutex);
    outer_ = std::exchange(log_copy, this);
}

LogCopy::~LogCopy() {
    const std::scoped_lock held(log_mutex);
    log_copy = outer_;
}

void warn_once(const std::string& message) {
    static std::mutex mutex;
    static std::set<std::string> said;
    const std::scoped_lock held(mutex);
    if (said.insert(message).second) warn(message);
}

void show_progress(std::string_view line) {
    if (!log_is_terminal()) {
        note_delay(line);
        return;
    }
    // A line that wraps could not be replaced.
    winsize size{};
    const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    write_text(printable(line.substr(0, known ? size.ws_col - 1 : 79)), true);
}

void divert_log(std::function<void(const std::string&)> take) {
    const std::scoped_lock held(log_mutex);
    diversion = std::move(take);
}

bool log_is_terminal() {
    return isatty(STDERR_FILENO) != 0;
}

}  // namespace branchfuzz
