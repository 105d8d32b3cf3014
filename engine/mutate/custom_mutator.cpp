#include "engine/mutate/custom_mutator.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "engine/mutate/mutator_protocol.h"
#include "tracer/base/log.h"
#include "tracer/base/spawn.h"

namespace branchfuzz {
namespace {

constexpr int kMostFailuresInARow = 20;
constexpr timeval kPatience{5, 0};

}  // namespace

bool CustomMutator::is_in(const fs::path& library) {
    return as_text(read_file(library)).find("LLVMFuzzerCustom") != std::string_view::npos;
}

bool CustomMutator::mutate(ByteView parent, ByteView donor, std::span<Bytes> mutants,
                           std::size_t largest, std::uint32_t seed) {
    const std::scoped_lock held(mutex_);
    if (failures_in_a_row_ == kMostFailuresInARow) return false;
    if (pid_ != 0 || start(seed)) {
        if (functions_ == 0 || (functions_ == has_crossover && seed % 8 != 0)) return false;
        if (exchange(parent, donor, mutants, largest, seed)) {
            failures_in_a_row_ = 0;
            return true;
        }
    }
    stop();
    if (!std::exchange(has_failed_, true))
        warn(fmt::format("the custom mutator of {} crashed or hung, and is started again",
                         shown(library_.path)));
    if (++failures_in_a_row_ == kMostFailuresInARow)
        warn("the custom mutator keeps failing, so only the built-in mutations are used");
    return false;
}

bool CustomMutator::start(std::uint32_t seed) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
    socket_ = Descriptor(ends[0]);
    const Descriptor helpers_end(ends[1]);
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(socket_.get(), SOL_SOCKET, option, &kPatience, sizeof kPatience);
    const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    // The loader takes the last of a name and getenv the first, so none may be there twice.
    std::vector<std::string> environment = library_.environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view name =
            std::string_view(*entry).substr(0, std::string_view(*entry).find('=') + 1);
        if (std::ranges::none_of(library_.environment,
                                 [&](const std::string& own) { return own.starts_with(name); }))
            environment.emplace_back(*entry);
    }
    pid_ = spawn(helper_path("branchfuzz-mutator"),
                 {"branchfuzz-mutator", library_.path, std::to_string(seed)},
                 std::array{nothing.get(), nothing.get(), nothing.get(), helpers_end.get()},
                 environment);
    return receive(&functions_, sizeof functions_);
}

bool CustomMutator::exchange(ByteView parent, ByteView donor, std::span<Bytes> mutants,
                             std::size_t largest, std::uint32_t seed) {
    const auto narrow = [](std::size_t size) { return static_cast<std::uint32_t>(size); };
    const auto request = std::bit_cast<std::array<std::uint8_t, sizeof(MutationRequest)>>(
        MutationRequest{seed, narrow(mutants.size()), narrow(largest), narrow(parent.size()),
                        narrow(donor.size())});
    for (const ByteView part : {ByteView(request), parent, donor}) {
        if (send(socket_.get(), part.data(), part.size(), MSG_NOSIGNAL) != std::ssize(part))
            return false;
    }
    for (Bytes& mutant : mutants) {
        std::uint32_t size = 0;
        if (!receive(&size, sizeof size) || size > largest) return false;
        mutant.resize(size);
        if (!receive(mutant.data(), size)) return false;
        if (mutant.empty()) mutant.assign(parent.begin(), parent.end());
    }
    return true;
}

bool CustomMutator::receive(void* to, std::size_t size) {
    return size == 0 || recv(socket_.get(), to, size, MSG_WAITALL) == static_cast<long>(size);
}

void CustomMutator::stop() {
    socket_ = {};
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(std::exchange(pid_, 0), nullptr, 0);
}

}  // namespace branchfuzz
