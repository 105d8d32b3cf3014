/* Each CASE of a file becomes a program of its own, whose main it is. The file's name says what the
 * memory checker is to report. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#define ANY_TYPE auto
#define CASE(name)                \
    extern "C" int case_##name(); \
    int case_##name()
#else
#define ANY_TYPE __auto_type
#define CASE(name) int case_##name(void)
#endif

/* The optimiser knows nothing of the value, and takes what it points to as read and written. */
#define HIDE(value)                                       \
    __extension__({                                       \
        ANY_TYPE hidden = (value);                        \
        __asm__ volatile("" : "+r"(hidden) : : "memory"); \
        hidden;                                           \
    })

static inline char* block(size_t size) {
    return (char*)HIDE(malloc(HIDE(size)));
}

/* A block of letters, with no zero at its end. */
static inline char* letters(size_t size) {
    return (char*)HIDE(memset(block(size), 'a', HIDE(size)));
}

static inline char* freed(size_t size) {
    char* start = letters(size);
    start[size - 1] = 0;
    free(HIDE(start));
    return start;
}

/* The value is worked out, and decides nothing. */
static inline int keep(long value) {
    static volatile long kept;
    kept = HIDE(value);
    return (int)(kept & 0);
}

static inline int branch_on(int condition) {
    if (condition) puts("yes");
    return 0;
}
