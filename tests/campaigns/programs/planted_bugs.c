// The first byte chooses a bug, the second the way to it, and the rest is what overwrites the
// stack.
#include <setjmp.h>

#include "tests/behaviours/behaviour.h"

#define SEPARATE __attribute__((noinline))
static unsigned char input[256];
static size_t size;
static char* volatile nowhere;
static volatile int depth;
static jmp_buf way_out;

SEPARATE static void fail(void) {
    abort();
}

SEPARATE static void check_first(void) {
    if (size > 0) fail();
    spin(1);
}

SEPARATE static void check_second(void) {
    if (size > 1) fail();
    spin(2);
}

SEPARATE static void smash(void) {
    char buffer[16];
    volatile char* volatile to = buffer;
    for (size_t i = 2; i < size; ++i) to[i] = (char)input[i];
}

/// As an overrun by one byte does: the return lands in code, which then faults somewhere.
__asm__(".pushsection .text; minefield: nop; .rept 8; movl $1, 0; .endr; .popsection");
SEPARATE static void smash_slightly(void) {
    extern char minefield[];
    spin(6);
    ((char* volatile*)__builtin_frame_address(0))[1] = minefield + 1 + (11L * (input[1] % 8));
}

static void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

SEPARATE static void pong(void);

SEPARATE static void ping(void) {
    volatile char frame[2000];
    frame[0] = 0;
    if (++depth != 0) pong();
    depth += frame[0];
}

SEPARATE static void pong(void) {
    if (++depth != 0) ping();
    --depth;
}

SEPARATE static void bug(void) {
    void (*wild)(void) = NULL;
    memcpy((void*)&wild, input + 2, sizeof wild);
    if (input[0] == 'n') write_to_null();
    if (input[0] == 'l') memmove(nowhere, input, size);
    if (input[0] == 'm') memset(nowhere, 0, size);
    if (input[0] == 'a') check_first();
    if (input[0] == 'b') check_second();
    if (input[0] == 's') smash();
    if (input[0] == 't') smash_slightly();
    if (input[0] == 'w') wild();
    if (input[0] == 'x') qsort(input, 2, 1, (comparison_fn_t)wild);
    if (input[0] == 'y') qsort(input, 3, 1, (comparison_fn_t)wild);
    if (input[0] == 'o') ping();
    spin(3);
}

SEPARATE static void jump_out(int levels) {
    if (levels == 0) longjmp(way_out, 1);
    if (depth == 0) jump_out(levels - 1);
    spin(4);
}

static int compare(const void* left, const void* right) {
    return *(const char*)left - *(const char*)right;
}

/// Leaves frames behind by longjmp, and is called back by the C library, before it gets to the bug.
SEPARATE static void detour(void) {
    if (input[1] % 2 == 0 && setjmp(way_out) == 0) jump_out(input[1] % 5);
    char letters[] = "dcba";
    qsort(letters, input[1] % 4, 1, compare);
    bug();
    spin(5);
}

SEPARATE static void descend(int levels) {
    volatile char frame[100];
    frame[0] = 0;
    if (levels == 0) detour();
    if (levels > 0) descend(levels - 1);
    depth += frame[0];
}

int main(void) {
    size = read(STDIN_FILENO, input, sizeof input);
    if (input[1] == '3' && input[0] != 'o') signal(SIGSEGV, raise_again);
    descend(input[1] % 7);
    return 0;
}
