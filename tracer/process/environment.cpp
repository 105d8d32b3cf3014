#include "tracer/process/environment.h"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace branchfuzz {

Environment whole_environment() {
    Environment environment;
    for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
    return environment;
}

Environment small_environment() {
    // By their whole names, since tokens are kept under LC_ and LD_ too.
    constexpr std::array kNames{
        "PATH",
        // The locale
        "LANG", "LANGUAGE", "LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION",
        "LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER",
        "LC_TELEPHONE", "LC_TIME", "LOCPATH", "TZ",
        // The loader
        "GLIBC_TUNABLES", "LD_AUDIT", "LD_BIND_NOT", "LD_BIND_NOW", "LD_LIBRARY_PATH", "LD_PRELOAD",
        // The sanitizers
        "ASAN_OPTIONS", "ASAN_SYMBOLIZER_PATH", "LSAN_OPTIONS", "MSAN_OPTIONS",
        "MSAN_SYMBOLIZER_PATH", "TSAN_OPTIONS", "UBSAN_OPTIONS",
        // Ours
        "BRANCHFUZZ_DATE", "BRANCHFUZZ_GUARD_ALIGNED"};
    Environment environment = whole_environment();
    std::erase_if(environment, [&](const std::string& entry) {
        return std::ranges::count(kNames, name_in(entry)) == 0;
    });
    std::ranges::sort(environment);
    return environment;
}

std::string_view name_in(std::string_view entry) {
    return entry.substr(0, entry.find('='));
}

std::optional<std::string> variable_in(const Environment& environment, std::string_view name) {
    const auto found = std::ranges::find(environment.rbegin(), environment.rend(), name, name_in);
    return found == environment.rend() ? std::nullopt : std::optional(*found);
}

void set_variable(Environment& environment, const std::string& entry) {
    std::erase_if(environment,
                  [&](const std::string& other) { return name_in(other) == name_in(entry); });
    environment.push_back(entry);
}

}  // namespace branchfuzz
