// The first byte chooses a bug, the second and third the way to it, and the rest is its data.
// Capital letters are no crashes.
#include <assert.h>
#include <setjmp.h>

#include "tests/behaviours/behaviour.h"

#if __has_attribute(noipa)
#define SEPARATE __attribute__((noipa))
#else
#define SEPARATE __attribute__((noinline))
#endif
#define UNPROTECTED __attribute__((no_stack_protector))
static unsigned char input[256];
static unsigned char* const data = input + 3;
static size_t size;
static char* volatile nowhere;
static volatile int sink;
static jmp_buf way_out;

SEPARATE static void fail(const char* why) {
    fprintf(stderr, "fatal: %s\n", why);
    abort();
}

SEPARATE static void null_write(void) {
    nowhere[data[0]] = 1;
}

SEPARATE static void null_read(void) {
    sink = (unsigned char)nowhere[data[0]];
}

SEPARATE static void wild_write(void) {
    char* pointer = NULL;
    memcpy((void*)&pointer, data, sizeof pointer);
    *pointer = 1;
}

/// Each ends in a jump to the C library.
SEPARATE static void copy_to_null(void) {
    memmove(nowhere, input, size);
}

SEPARATE static void clear_null(void) {
    memset(nowhere, 0, size);
}

SEPARATE static void divide(void) {
    sink = data[0] / sink;
}

SEPARATE static void check_header(void) {
    if (size > 0) fail("bad header");
}

SEPARATE static void check_body(void) {
    if (size > 1) fail("bad body");
}

SEPARATE static void assert_size(void) {
    assert(size == 0);
}

SEPARATE static void overrun(volatile char* buffer) {
    for (size_t i = 3; i < size; ++i) buffer[i - 3] = (char)input[i];
}

SEPARATE UNPROTECTED static void smash(void) {
    char buffer[8];
    overrun(buffer);
}

SEPARATE static void smash_canary(void) {
    char buffer[8];
    overrun(buffer);
}

/// As an overrun by one byte does: the return lands in code, which then dies in one of three ways.
__asm__(".pushsection .text; minefield: nop; ud2; int3; nop; movl $1, 0; .popsection");
SEPARATE static void smash_slightly(void) {
    extern char minefield[];
    spin(1);
    ((char* volatile*)__builtin_frame_address(0))[1] = minefield + 1 + (2L * (data[0] % 3));
}

SEPARATE static void wild_call(void) {
    void (*function)(void) = NULL;
    memcpy((void*)&function, data, sizeof function);
    function();
    ++sink;
}

SEPARATE static void pong(void);

SEPARATE static void ping(void) {
    volatile char frame[4000];
    frame[0] = 0;
    if (++sink != 0) pong();
    sink += frame[0];
}

SEPARATE static void pong(void) {
    if (++sink != 0) ping();
    --sink;
}

SEPARATE static void* in_thread(void* unused) {
    nowhere[0] = 2;
    return unused;
}

SEPARATE static void in_child(void) {
    const pid_t child = fork();
    if (child == 0) nowhere[0] = 3;
    await(child);
}

HANDLER(faulty_handler) {
    nowhere[0] = 4;
}

SEPARATE static void in_handler(void) {
    handle(SIGUSR1, faulty_handler, 0);
    raise(SIGUSR1);
    ++sink;
}

SEPARATE static int is_odd(int number) {
    for (int i = 0; i < 3; ++i) ++sink;
    return number % 2;
}

SEPARATE static void hang(void) {
    for (int number = 1; is_odd(number); number = (number + 2) % 1000) {
    }
}

/// As many rounds of two branches as the data says, and then a crash.
SEPARATE static void long_run(void) {
    uint64_t state = 1;
    for (long rounds = atol((const char*)data); rounds > 0; --rounds) {
        state = (state * 6364136223846793005U) + 1442695040888963407U;
        __asm__ volatile("test %0, %0; js 1f; nop; 1:" : : "r"(state) : "cc");
    }
    nowhere[0] = 5;
}

/// Crashes only while the file that the data names does not exist.
SEPARATE static void crash_once(void) {
    if (open((const char*)data, O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0) nowhere[0] = 6;
}

/// A long input aborts, and a short one faults.
SEPARATE static void two_bugs(void) {
    if (size >= 12 && memchr(data, '!', size - 3) != NULL) fail("too long");
    if (size < 12) nowhere[0] = 7;
}

SEPARATE static void bug(void) {
    switch (input[0]) {
        case 'w': null_write(); break;
        case 'r': null_read(); break;
        case 'p': wild_write(); break;
        case 'm': copy_to_null(); break;
        case 'z': clear_null(); break;
        case 'd': divide(); break;
        case 'h': check_header(); break;
        case 'b': check_body(); break;
        case 'a': assert_size(); break;
        case 's': smash(); break;
        case 'k': smash_canary(); break;
        case 'n': smash_slightly(); break;
        case 'j': wild_call(); break;
        case 'o': ping(); break;
        case 't': run_in_thread(in_thread); break;
        case 'c': in_child(); break;
        case 'g': in_handler(); break;
        case 'l': long_run(); break;
        case '1': crash_once(); break;
        case '2': two_bugs(); break;
        case 'H': hang(); break;
        case 'P': pause(); break;
        case 'S': __asm__ volatile("1: jmp 1b"); break;
        default: break;
    }
    ++sink;
}

SEPARATE static void jump_out(int levels) {
    if (levels == 0) longjmp(way_out, 1);
    if (sink == 0) jump_out(levels - 1);
    spin(4);
}

static int compare(const void* left, const void* right) {
    return strcmp(left, right);
}

/// Leaves frames behind by longjmp, and is called back by the C library, before it gets to the bug.
SEPARATE static void detour(void) {
    if (input[2] % 2 == 0 && setjmp(way_out) == 0) jump_out(input[2] % 5);
    char words[][2] = {"d", "c", "b", "a"};
    qsort(words, input[2] % 5, 2, compare);
    if (input[2] % 3 == 0) {
        bug();
        spin(1);
    } else {
        bug();
        spin(2);
    }
}

SEPARATE static void descend(int levels) {
    volatile char frame[300];
    frame[0] = 0;
    if (levels == 0) detour();
    if (levels > 0) descend(levels - 1);
    sink += frame[0];
}

int main(void) {
    size = read(STDIN_FILENO, input, sizeof input - 1);
    descend(input[1] % 7);
    return 0;
}
