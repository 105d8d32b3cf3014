// LLVMFuzzerMutate works only on the thread of libFuzzer's own driver, and leaks unless that driver
// goes round its loop. So the driver runs for ever on a thread of its own, with nothing to test,
// and each time that it asks for a custom mutation, it is given a caller's work instead.
#include "engine/mutate/library/libfuzzer.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <exception>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "tracer/base/spawn.h"

// Debian ships libFuzzer without headers.
extern "C" {
int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*test)(const std::uint8_t*, std::size_t));
void __sanitizer_cov_8bit_counters_init(std::uint8_t* start, std::uint8_t* stop);
}
namespace fuzzer {
void SetOutputFile(FILE* file);
}

namespace branchfuzz {
namespace {

/// The driver gives up unless its test covers something.
std::array<std::uint8_t, 1> dummy_counter{};

void drive(std::uint32_t seed) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    // Without these flags it would take signals, a timer and a thread, and print.
    std::vector<std::string> flags{
        "branchfuzz",      "-verbosity=0",
        "-timeout=0",      "-rss_limit_mb=0",
        "-mutate_depth=1", "-max_len=16",
        "-entropic=0",     "-cross_over=0",
        "-detect_leaks=0", "-seed=" + std::to_string((seed % INT32_MAX) + 1)};
    for (const char* name : {"segv", "bus", "abrt", "ill", "fpe", "int", "term", "xfsz", "usr1",
                             "usr2", "winexcept"}) {
        flags.push_back(std::string("-handle_") + name + "=0");
    }
    std::vector<char*> pointers = to_argv(flags);
    int argc = static_cast<int>(flags.size());
    char** argv = pointers.data();

    static FILE* const kNowhere = std::fopen("/dev/null", "we");
    if (kNowhere != nullptr) fuzzer::SetOutputFile(kNowhere);
    __sanitizer_cov_8bit_counters_init(dummy_counter.begin(), dummy_counter.end());
    LLVMFuzzerRunDriver(&argc, &argv, [](const std::uint8_t*, std::size_t) {
        dummy_counter[0] = 1;
        return 0;
    });
}

class Driver final : public LibFuzzer {
public:
    explicit Driver(std::uint32_t seed) : thread_(drive, seed) {}

    void run(const std::function<void()>& work) override {
        move_to_core(sched_getcpu());
        std::unique_lock held(mutex_);
        work_ = &work;
        changed_.notify_all();
        changed_.wait(held, [&] { return work_ == nullptr; });
        if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    }

    /// On the driver's thread.
    void serve_one() {
        std::unique_lock held(mutex_);
        changed_.wait(held, [&] { return work_ != nullptr; });
        try {
            (*work_)();
        } catch (...) {
            failure_ = std::current_exception();
        }
        work_ = nullptr;
        held.unlock();
        changed_.notify_all();
    }

private:
    /// The caller's core is about to be idle, and every other is running a target.
    void move_to_core(int core) {
        if (core < 0 || std::exchange(core_, core) == core) return;
        cpu_set_t set{};
        CPU_SET(core, &set);
        pthread_setaffinity_np(thread_.native_handle(), sizeof set, &set);
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    const std::function<void()>* work_ = nullptr;
    std::exception_ptr failure_;
    int core_ = -1;
    std::thread thread_;
};

Driver& driver(std::uint32_t seed) {
    // Never destroyed: the driver would call exit if it ended.
    static auto* const kDriver = new Driver(seed);
    return *kDriver;
}

}  // namespace

LibFuzzer& LibFuzzer::instance(std::uint32_t seed) {
    return driver(seed);
}

}  // namespace branchfuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* /*data*/, std::size_t /*size*/,
                                               std::size_t /*capacity*/, unsigned /*seed*/) {
    branchfuzz::driver(0).serve_one();
    return 1;
}
