/// Progress, warnings and errors, on standard error. Thread-safe.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace branchfuzz {

/// Prints `label: message`, with later lines indented under the first.
void log_line(std::string_view label, std::string_view message);

inline void note(std::string_view message) {
    log_line("", message);
}
inline void warn(std::string_view message) {
    log_line("warning", message);
}

/// For what each worker would say.
void warn_once(const std::string& message);

/// A note on what is taking time just now, of which no LogCopy is made.
void note_delay(std::string_view message);

/// On a terminal, replaces the last progress line; elsewhere prints a line.
void show_progress(std::string_view line);
bool log_is_terminal();

/// Until it is called with nothing, `take` gets each message in place of standard error: printable
/// lines, each with its end. Calls of `take` do not overlap, and it must not log.
void divert_log(std::function<void(const std::string&)> take);

struct LogMessage {
    bool operator==(const LogMessage&) const = default;

    /// As `log_line` takes them.
    std::string label;
    std::string text;
};

/// Has a copy of each message that is logged while it lives, so that a later command can say the
/// same. Of two, only the later one gets any.
class LogCopy {
public:
    enum class Original : bool { printed, dropped };

    explicit LogCopy(Original original = Original::printed);
    LogCopy(const LogCopy&) = delete;
    LogCopy& operator=(const LogCopy&) = delete;
    ~LogCopy();

    /// For when no other thread logs.
    [[nodiscard]] const std::vector<LogMessage>& messages() const { return messages_; }

private:
    friend void log_line(std::string_view label, std::string_view message);

    Original original_;
    LogCopy* outer_ = nullptr;
    std::vector<LogMessage> messages_;
};

}  // namespace branchfuzz
