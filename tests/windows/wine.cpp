#include "tests/windows/wine.h"

#include <sys/personality.h>

#include <algorithm>
#include <cstdlib>

#include "engine/cli/arguments.h"
#include "tracer/base/error.h"

namespace branchfuzz::testing {
namespace {

void stop_server() {
    run({"wineserver", "--kill"});
    run({"wineserver", "--wait"});
}

void start_server() {
    // It stays for half a minute after its last program, and so outlives no test that is killed.
    run({"wineserver", "-p30"});
    const Finished booted = run({"wine", "wineboot"});
    if (booted.status != 0) throw Error("Wine does not start: {}", booted.err);
}

}  // namespace

Wine::Wine(const std::string& name) {
    const fs::path prefix = build_path("wine") / name;
    const bool is_new = fs::create_directories(prefix);
    setenv("WINEPREFIX", prefix.c_str(), 1);
    setenv("WINEDEBUG", "-all", 1);
    // No offer to download .NET or a browser, and no entries in the user's menus.
    setenv("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=", 1);
    setenv("XDG_CACHE_HOME", cache_.path().c_str(), 1);
    unsetenv("DISPLAY");
    // Debian's Wine has no preloader. With a random heap, one process in some thousands finds it at
    // 0x7ffe0000, where Windows' shared data must be, and exits.
    personality(ADDR_NO_RANDOMIZE);
    // The server that has made a prefix starts no driver.
    if (is_new) start_server();
    stop_server();
    start_server();
}

Wine::~Wine() {
    try {
        stop_server();
    } catch (const Error& error) {
        std::fputs(error.what(), stderr);
    }
}

std::string Wine::agent(const fs::path& name) {
    return shell_words({"wine", windows_file(name)});
}

std::string Wine::path_of(std::string path) {
    std::ranges::replace(path, '/', '\\');
    return "Z:" + path;
}

}  // namespace branchfuzz::testing
