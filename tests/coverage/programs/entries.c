// Functions that are entered in every way. The comment of each says how often, in one run.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

struct Node {
    struct Node* next;
};

static struct Node nodes[10];
static volatile int total;

__asm__(
    ".macro function name\n.globl \\name\n.type \\name,@function\n\\name:\n.endm\n"
    ".macro end name\n.size \\name,.-\\name\n.endm\n"
    ".text\n"
    // 2, and its first instruction runs 10 times.
    "function starts_with_loop\n dec %edi\n jnz starts_with_loop\n ret\n end starts_with_loop\n"
    // 1
    "function jumps_on\n mov $5,%edi\n jmp starts_with_loop\n end jumps_on\n"
    // 1
    "function falls_on\n inc %edi\n end falls_on\n"
    // 3: by a fall, by a call, and by a jump into its middle.
    "function shared\n inc %edi\n.Ltail: mov %edi,%eax\n ret\n end shared\n"
    // 1
    "function borrows_tail\n dec %edi\n jmp .Ltail\n end borrows_tail\n"
    // 1, though its cold part jumps back into it.
    "function warm\n test %edi,%edi\n jnz warm.cold\n.Lback: ret\n end warm\n"
    // 1
    "function warm.cold\n inc %edi\n jmp .Lback\n end warm.cold\n"
    // 4: from main, and three times from itself.
    "function recurs\n dec %edi\n jz 1f\n call recurs\n1: ret\n end recurs\n");

void starts_with_loop(int turns);
void jumps_on(void);
void falls_on(int number);
void shared(int number);
void borrows_tail(int number);
void warm(int is_rare);
void recurs(int depth);

// 4
#ifndef __clang__
// So GCC puts the loop first.
__attribute__((noipa, optimize("Os")))
#endif
struct Node*
last(struct Node* node) {
    for (;;) {
        struct Node* const next = node->next;
        if (next == NULL) return node;
        node = next;
    }
}

// 2
APART void handle(int number) {
    total = number;
}

int main(void) {
    getchar();
    starts_with_loop(5);
    jumps_on();
    falls_on(0);
    shared(0);
    borrows_tail(0);
    warm(1);
    recurs(4);
    for (int i = 0; i < 9; ++i) nodes[i].next = &nodes[i + 1];
    for (int i = 0; i < 4; ++i) total = last(nodes) == nodes;
    signal(SIGUSR1, handle);
    raise(SIGUSR1);
    raise(SIGUSR1);
    return 0;
}
