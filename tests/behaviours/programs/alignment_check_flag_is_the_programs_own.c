// With the flag set, any access that is not aligned faults, those of the translator included.
#include <sys/time.h>

#include "tests/behaviours/code.h"

TEMPLATE(checked_loop,
         "pushf; orl $0x40000, (%rsp); popf;"
         "1: call 2f; nop; call 2f; cmpl $0, (%rdi); je 1b;"
         "pushf; mov (%rsp), %eax; andl $~0x40000, (%rsp); popf; shr $18, %eax; and $1, %eax;"
         "2: ret");

static volatile int has_rung;

// It may not run ordinary code, since it inherits the flag.
extern void ring(int signal, siginfo_t* info, void* context);
__asm__(".text; ring: movl $1, has_rung(%rip); ret");

int main(void) {
    CHECK(holds_input(0));
    handle(SIGALRM, ring, 0);
    for (int sealed = 0; sealed < 2; ++sealed) {
        unsigned char* page = map_pages(1, kAnyAccess);
        COPY_TEMPLATE(page + 3, checked_loop);
        if (sealed) protect_page(page, kReadExecute);
        has_rung = 0;
        const struct itimerval soon = {.it_value = {.tv_usec = 2000}};
        CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
        CHECK(call_with(page + 3, (long)&has_rung) == 1);
    }
    return 0;
}
