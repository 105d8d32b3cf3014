/// branchfuzz-mutator LIBRARY FILE: calls a custom mutator, so that the engine need not. It may
/// write beside FILE.
#include <dlfcn.h>
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "engine/mutate/library/adapters.h"

namespace {

using namespace branchfuzz::mutator_protocol;

/// Even if the library hangs.
void end_with_engine() {
    std::thread([] {
        pollfd engine{kSocket, POLLRDHUP, 0};
        while (poll(&engine, 1, -1) <= 0) {
        }
        _exit(0);
    }).detach();
}

Adapter load(Call call, char* path, const std::filesystem::path& file) {
    void* const library = dlopen(path, call == Call::load_afl ? RTLD_NOW : RTLD_LAZY);
    if (library == nullptr) {
        return [cause = "cannot be loaded: " + std::string(dlerror())](Message&) {
            return refusal_for(cause);
        };
    }
    return call == Call::load_afl ? adapt_afl(library, file.parent_path())
                                  : adapt_libfuzzer(library, path);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) return 2;
    end_with_engine();
    Adapter adapter;
    while (std::optional<Message> call = receive_message(kSocket, SIZE_MAX)) {
        if (!adapter) adapter = load(call->call, argv[1], argv[2]);
        if (!send_message(kSocket, adapter(*call))) break;
    }
    _exit(0);
} catch (...) {
    _exit(1);
}
