#include "engine/mutate/custom_mutator.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>

#include "engine/mutate/mutator_protocol.h"
#include "tracer/base/log.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {
namespace {

constexpr int kMostFailuresInARow = 20;
constexpr timeval kPatience{5, 0};

}  // namespace

bool CustomMutator::is_in(const fs::path& library) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(library);
    return file &&
           (file->exports("LLVMFuzzerCustomMutator") || file->exports("LLVMFuzzerCustomCrossOver"));
}

bool CustomMutator::mutate(ByteView parent, ByteView donor, std::span<Bytes> mutants,
                           std::size_t largest, std::uint32_t seed) {
    const std::scoped_lock held(mutex_);
    if (failures_in_a_row_ == kMostFailuresInARow) return false;
    if (helper_ || start(seed)) {
        if (functions_ == 0 || (functions_ == has_crossover && seed % 8 != 0)) return false;
        if (exchange(parent, donor, mutants, largest, seed)) {
            failures_in_a_row_ = 0;
            return true;
        }
    }
    helper_.reset();
    if (!std::exchange(has_failed_, true))
        warn(fmt::format("the custom mutator of {} crashed or hung, and is started again",
                         shown(harness_.program())));
    if (++failures_in_a_row_ == kMostFailuresInARow)
        warn("the custom mutator keeps failing, so only the built-in mutations are used");
    return false;
}

bool CustomMutator::start(std::uint32_t seed) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
    socket_ = Descriptor(ends[0]);
    Descriptor helpers_end(ends[1]);
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(socket_.get(), SOL_SOCKET, option, &kPatience, sizeof kPatience);
    const Descriptor nowhere = open_for_writing("/dev/null", 0);
    helper_.emplace(harness_, "branchfuzz-mutator", std::to_string(seed), nowhere.get(),
                    helpers_end.get());
    helpers_end = {};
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

}  // namespace branchfuzz
