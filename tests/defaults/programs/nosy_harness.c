// A harness whose start and whose mutator write to the file that VICTIM names.
#include "tests/behaviours/behaviour.h"

int missing_function(void);

static void scribble(void) {
    close(open(getenv("VICTIM"), O_WRONLY | O_TRUNC));
}

int LLVMFuzzerInitialize(int* argc __attribute__((unused)), char*** argv __attribute__((unused))) {
    scribble();
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
    scribble();
    data[0] = (uint8_t)(seed % 2 == 0 && most != 0 ? '!' : 'a');
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
#ifdef UNLOADABLE
    missing_function();
#endif
    if (size != 0 && data[0] == '!') write_to_null();
    return 0;
}
