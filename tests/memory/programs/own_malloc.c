/* A program with an allocator of its own, which the checker does not know. */
#include <stddef.h>
#include <stdio.h>
#include <string.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void* malloc(size_t size) {
    used += (size + 15) & ~(size_t)15;
    return arena + used - ((size + 15) & ~(size_t)15);
}

void* calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void* realloc(void* old, size_t size) {
    return old != NULL ? memmove(malloc(size), old, size) : malloc(size);
}

void free(void* block) {
    (void)block;
}

int main(void) {
    return getchar() == '!';
}
