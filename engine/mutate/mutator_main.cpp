/// branchfuzz-mutator LIBRARY SEED: calls a harness's custom mutator, so that the engine need not.
#include <dlfcn.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "engine/mutate/libfuzzer.h"
#include "engine/mutate/mutator_protocol.h"
#include "engine/mutate/random.h"

namespace branchfuzz {
namespace {

using Mutate = std::size_t(std::uint8_t*, std::size_t, std::size_t, unsigned);
using CrossOver = std::size_t(const std::uint8_t*, std::size_t, const std::uint8_t*, std::size_t,
                              std::uint8_t*, std::size_t, unsigned);

void receive(void* to, std::size_t size) {
    if (size != 0 && recv(kMutatorSocket, to, size, MSG_WAITALL) != static_cast<long>(size))
        _exit(0);
}

void reply(const void* from, std::size_t size) {
    if (send(kMutatorSocket, from, size, MSG_NOSIGNAL) != static_cast<long>(size)) _exit(0);
}

/// Even if the library hangs.
void end_with_engine() {
    std::thread([] {
        pollfd engine{kMutatorSocket, POLLRDHUP, 0};
        while (poll(&engine, 1, -1) <= 0) {
        }
        _exit(0);
    }).detach();
}

void serve(Mutate* mutate, CrossOver* cross_over, Bytes& buffer) {
    MutationRequest request{};
    receive(&request, sizeof request);
    Bytes parent(request.parent_size);
    Bytes donor(request.donor_size);
    receive(parent.data(), parent.size());
    receive(donor.data(), donor.size());
    Random random(request.seed);
    buffer.resize(request.largest);
    Bytes answer;
    for (std::uint32_t i = 0; i < request.count; ++i) {
        const auto seed = static_cast<unsigned>(random.below(UINT32_MAX));
        std::size_t size = std::min(parent.size(), buffer.size());
        std::copy_n(parent.begin(), size, buffer.begin());
        if (cross_over != nullptr && (mutate == nullptr || random.one_in(8))) {
            size = cross_over(parent.data(), size, donor.data(), donor.size(), buffer.data(),
                              buffer.size(), seed);
        } else if (mutate != nullptr) {
            size = mutate(buffer.data(), size, buffer.size(), seed);
        }
        size = std::min(size, buffer.size());
        for (unsigned shift = 0; shift < 32; shift += 8) answer.push_back(size >> shift);
        answer.insert(answer.end(), buffer.begin(), buffer.begin() + static_cast<long>(size));
    }
    reply(answer.data(), answer.size());
}

}  // namespace
}  // namespace branchfuzz

int main(int argc, char** argv) {
    using namespace branchfuzz;
    if (argc != 3) return 2;
    end_with_engine();
    void* const library = dlopen(argv[1], RTLD_LAZY);
    if (library == nullptr) return 1;
    auto* const mutate = reinterpret_cast<Mutate*>(dlsym(library, "LLVMFuzzerCustomMutator"));
    auto* const cross_over =
        reinterpret_cast<CrossOver*>(dlsym(library, "LLVMFuzzerCustomCrossOver"));
    if (auto* initialize =
            reinterpret_cast<int (*)(int*, char***)>(dlsym(library, "LLVMFuzzerInitialize"))) {
        static std::array<char*, 2> arguments{argv[1], nullptr};
        static char** pointer = arguments.data();
        static int count = 1;
        initialize(&count, &pointer);
    }
    const std::uint8_t functions =
        (mutate != nullptr ? has_mutator : 0) | (cross_over != nullptr ? has_crossover : 0);
    reply(&functions, sizeof functions);

    LibFuzzer& libfuzzer = LibFuzzer::instance(std::strtoul(argv[2], nullptr, 10));
    for (Bytes buffer;;) libfuzzer.run([&] { serve(mutate, cross_over, buffer); });
}
