#include "tracer/process/feed.h"

#include "tracer/abi/harness.h"
#include "tracer/abi/messages.h"
#include "tracer/base/error.h"
#include "tracer/base/spawn.h"
#include "tracer/process/target_spec.h"

namespace branchfuzz {
namespace {

class FileFeed : public Feed {
public:
    [[nodiscard]] Subject subject() const override { return Subject::program; }
    [[nodiscard]] bool can_persist() const override { return false; }

    void check(const TargetSpec& spec) const override {
        if (spec.stdin_file.empty() || !spec.has_input_on_stdin()) return;
        throw Error(
            "--stdin takes the standard input, which is where the fuzzed input would go.\n"
            "Put @@ where the program takes a file's name, give -f, or leave out --stdin.");
    }

    [[nodiscard]] std::size_t room_for(std::size_t largest_input) const override {
        return largest_input;
    }

    [[nodiscard]] Command plan(Command users, std::size_t /*room*/,
                               abi::Settings& settings) const override {
        settings.harness = false;
        return users;
    }
};

class SocketFeed final : public FileFeed {
public:
    void check(const TargetSpec& spec) const override {
        if (spec.names_input_in_command() || !spec.input_file.empty() || !spec.extension.empty())
            throw Error(
                "with --socket the input goes to the socket, and is no file.\nLeave out @@, -f and "
                "-e.");
        if (spec.allow_network) {
            throw Error(
                "--socket gives the program a network of its own, so that no mutant leaves the "
                "machine.\nLeave out --allow-network.");
        }
        if (spec.threading == Threading::real) {
            throw Error(
                "--socket sends a message when all threads wait, which needs them to take "
                "turns.\nLeave out --threads real.");
        }
    }

    /// Raw bytes become a message.
    [[nodiscard]] std::size_t room_for(std::size_t largest_input) const override {
        return largest_input + sizeof(abi::MessageLength);
    }
};

class FunctionFeed final : public FileFeed {
public:
    void check(const TargetSpec& spec) const override {
        if (spec.function.size != abi::kNoRegister && !spec.function.has_data())
            throw Error("--size is the size of what --data points to.\nGive --data too.");
        if (spec.function.has_data() && spec.function.data == spec.function.size)
            throw Error("--data and --size name the same register.\nGive each its own argument.");
        FileFeed::check(spec);
    }
};

class HarnessFeed final : public Feed {
public:
    [[nodiscard]] Subject subject() const override { return Subject::library; }
    [[nodiscard]] bool can_persist() const override { return true; }

    void check(const TargetSpec& spec) const override {
        if (!spec.input_file.empty() || !spec.extension.empty())
            throw Error("a harness gets its input in memory.\nLeave out -f and -e.");
        if (!spec.stdin_file.empty())
            throw Error(
                "a harness gets its input in memory, and reads no other.\nLeave out --stdin.");
    }

    /// A crash may need all the inputs of a persistent process.
    [[nodiscard]] std::size_t room_for(std::size_t largest_input) const override {
        return largest_input + (2 * abi::kMostPersistentBytes);
    }

    [[nodiscard]] Command plan(Command users, std::size_t room,
                               abi::Settings& settings) const override {
        settings.harness = true;
        const std::filesystem::path caller = helper_path("branchfuzz-harness");
        Command command{caller, {caller, users.program, std::to_string(room)}};
        if (settings.reuse == abi::Reuse::persistent) command.arguments.emplace_back("persistent");
        return command;
    }
};

}  // namespace

const Feed& Feed::file() {
    static const FileFeed kFeed;
    return kFeed;
}

const Feed& Feed::function() {
    static const FunctionFeed kFeed;
    return kFeed;
}

const Feed& Feed::socket() {
    static const SocketFeed kFeed;
    return kFeed;
}

const Feed& Feed::harness() {
    static const HarnessFeed kFeed;
    return kFeed;
}

}  // namespace branchfuzz
