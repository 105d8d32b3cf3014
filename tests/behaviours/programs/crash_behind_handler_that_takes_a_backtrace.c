// ends: SIGSEGV
// The return addresses go to a buffer just above the frame that has faulted.
#include <execinfo.h>

#include "tests/behaviours/behaviour.h"

static void** frames;

HANDLER(on_fault) {
    backtrace(frames, 16);
    _exit(1);
}

int main(void) {
    void* buffer[16] = {0};
    void* first = NULL;
    // This loads the unwinder.
    backtrace(&first, 1);
    frames = buffer;
    handle(SIGSEGV, on_fault, 0);
    write_to_null();
    frames = NULL;
    return 0;
}
