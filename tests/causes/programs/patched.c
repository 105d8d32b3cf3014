// Two releases of one program, in which every address differs. The first byte of the standard input
// chooses a bug, and the second which of twelve callers leads to it.
//
//   s  stays      f  is fixed      c  becomes another of its kind      h  becomes a hang
//   a  is an assertion that stays  m  is a memory error that is fixed  n  is new
//   t  is an assertion that gives way to another
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

static int* volatile nowhere;
static volatile int sink;

#if RELEASE == 2
__asm__(".section .text.unlikely\n.skip 1000, 0x90\n.text");
#endif

APART static void stay(int bug) {
    if (bug == 's') nowhere[1] = 1;
}

APART static void fix(int bug) {
    if (bug == 'f' && RELEASE == 1) sink = 100 / sink;
    if (bug == 'm') {
        volatile char* const volatile block = malloc(5);
        sink = block[RELEASE == 1 ? 5 : 4] & 0;
        free((void*)block);
    }
}

APART static void change(int bug) {
    if (bug == 'c' && RELEASE == 1) nowhere[2] = 2;
}

APART static void change_later(int bug) {
    if (bug == 'c') nowhere[3] = 3;
}

APART static void handle(int bug) {
    stay(bug);
    fix(bug);
    change(bug);
    change_later(bug);
    if (bug == 'h' && RELEASE == 1) __builtin_trap();
    if (bug == 'h') {
        for (;;) sink = 1;
    }
#if RELEASE == 2
    if (bug == 'n') sink = nowhere[4];
#line 1000
#endif
    assert(bug != 'a');
#if RELEASE == 1
    assert(bug + 1 != 117);
#endif
    assert(bug + 3 != 119);
}

#define CALLER(number)                         \
    APART static void call_##number(int bug) { \
        handle(bug);                           \
        sink = number;                         \
    }
#define CALLERS(use) \
    use(0) use(1) use(2) use(3) use(4) use(5) use(6) use(7) use(8) use(9) use(10) use(11)
#define NAME(number) call_##number,
CALLERS(CALLER)

int main(void) {
    static void (*const kCallers[])(int) = {CALLERS(NAME)};
    const int bug = getchar();
    kCallers[(unsigned)getchar() % 12](bug);
    return 0;
}
