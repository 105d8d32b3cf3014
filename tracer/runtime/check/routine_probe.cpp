#include "tracer/runtime/check/routine_probe.h"

#include <dlfcn.h>
#include <immintrin.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <functional>

#include "tracer/runtime/check/routines.h"

namespace branchfuzz::runtime::check {
namespace {

using namespace std::string_view_literals;

using Callable = std::uint64_t (*)(void*, std::uint64_t, std::uint64_t, std::uint64_t);

/// The second argument is a pointer whose low byte is this letter, and whose low half is the wide
/// character that `#` stands for. So it serves whatever a routine expects there.
constexpr std::size_t kLetter = 'd';

struct Trial {
    std::string_view first;
    std::string_view second;
    std::uint64_t count;
    bool is_wide = false;
};

constexpr std::array kTrials{
    Trial{"abdXYdefghij", "abdxydefghia", 3}, Trial{"abdXYdefghij", "abdxydefghia", 7},
    Trial{"ab\0xq"sv, "ab\0ar"sv, 12},        Trial{"xxqbxab", "ab", 2},
    Trial{"a#b#\0z"sv, "a#b#\0c"sv, 7, true}, Trial{"a#z", "a#c", 2, true},
    Trial{"ab\0#"sv, "ab", 5, true}};

/// What a function has done in all trials: with its exact results, and with only their signs.
struct Behaviour {
    std::uint64_t exact = 0;
    std::uint64_t signs = 0;
};

class Bench {
public:
    Bench() {
        for (std::size_t i = 0; i < kRoutines.size(); ++i) {
            abi::CalleeName name;
            name.assign(kRoutines[i].name);
            expected_[i] = observe(dlsym(RTLD_DEFAULT, name.c_str()));
        }
    }

    /// The position of the function's name; nothing if it is none of them, or fails.
    std::optional<std::uint8_t> identify(Address function);

private:
    static constexpr int kUnknown = 255;

    void lay_out(std::string_view text, bool is_wide, char* to) const;
    Behaviour observe(void* function);
    int recognise(void* function);

    alignas(256) std::array<char, 1024> memory_{};
    std::array<Behaviour, kRoutines.size()> expected_;
};

void Bench::lay_out(std::string_view text, bool is_wide, char* to) const {
    const auto wide_letter = static_cast<std::uint32_t>(abi::to_word(&memory_[512 + kLetter]));
    const std::size_t unit = is_wide ? sizeof wide_letter : 1;
    for (const char letter : text) {
        const std::uint32_t value = letter == '#' ? wide_letter : letter;
        to = static_cast<char*>(mempcpy(to, &value, unit));
    }
}

Behaviour Bench::observe(void* function) {
    Behaviour seen;
    for (const Trial& trial : kTrials) {
        memory_.fill(0);
        char* const second = &memory_[512 + kLetter];
        lay_out(trial.first, trial.is_wide, memory_.data());
        lay_out(trial.second, trial.is_wide, second);
        memory_[256] = kLetter;
        // The fourth is room enough for the forms that check it.
        const std::uint64_t result = reinterpret_cast<Callable>(function)(
            memory_.data(), abi::to_word(second), trial.count, abi::to_word(second));
        const auto order = static_cast<std::int32_t>(result);
        const std::uint64_t left = std::hash<std::string_view>{}({memory_.data(), memory_.size()});
        seen.exact = (seen.exact * 31) + left + result;
        seen.signs = (seen.signs * 31) + left + (order > 0 ? 1 : 0) + (order < 0 ? 2 : 0);
    }
    return seen;
}

int Bench::recognise(void* function) {
    const Behaviour seen = observe(function);
    for (std::size_t i = 0; i < kRoutines.size(); ++i) {
        const Routine& routine = kRoutines[i];
        if (routine.compares() ? seen.signs != expected_[i].signs
                               : seen.exact != expected_[i].exact)
            continue;
        // A pointer is no bound, so strlen and strnlen have behaved alike.
        const bool has_twin = i + 1 < kRoutines.size() && kRoutines[i + 1].bound == Reg::rsi;
        if (!has_twin || reinterpret_cast<Callable>(function)(memory_.data(), 0, 0, 0) != 0)
            return static_cast<int>(i);
    }
    return kUnknown;
}

std::optional<std::uint8_t> Bench::identify(Address function) {
    const long child = sys(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGALRM})
            std::signal(signal, [](int) { sys(SYS_exit_group, kUnknown); });
        set_host_mask(0);
        sys(SYS_alarm, 1);
        // Some look up their locale through thread-local storage. Every pointer here leads to more.
        static std::array<Address, 8192> storage;
        storage.fill(abi::to_word(&storage[storage.size() / 2]));
        _writefsbase_u64(storage[0]);
        sys(SYS_exit_group, recognise(reinterpret_cast<void*>(function)));
    }
    int status = 0;
    long ended = child;
    while (child > 0 && (ended = sys(SYS_wait4, child, &status, __WALL, nullptr)) == -EINTR) {
    }
    if (ended < 0 || !WIFEXITED(status) || WEXITSTATUS(status) == kUnknown) return std::nullopt;
    return WEXITSTATUS(status);
}

}  // namespace

void identify_routines(std::span<abi::CodeMark> marks, Address base) {
    using enum abi::CodeMark::Kind;
    std::optional<Bench> bench;
    for (abi::CodeMark& mark : marks) {
        if (mark.kind != unknown_routine) continue;
        if (!bench) bench.emplace();
        // This variant may need instructions that the CPU lacks. Another then speaks for it.
        const std::optional<std::uint8_t> which = bench->identify(base + mark.offset);
        mark.kind = wide_loads;
        if (!which) continue;
        for (abi::CodeMark& variant : marks) {
            if (!variant.has_extent() || variant.detail != mark.detail) continue;
            variant.which = *which;
            variant.kind = routine;
        }
    }
}

}  // namespace branchfuzz::runtime::check
