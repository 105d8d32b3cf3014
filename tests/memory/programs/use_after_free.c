#include <unistd.h>

#include "case.h"

CASE(read_a_byte) {
    return keep(freed(32)[7]);
}

CASE(write_a_byte) {
    char* text = freed(32);
    text[20] = 1;
    return keep((long)text);
}

CASE(after_many_allocations) {
    const char* text = freed(48);
    for (int i = 0; i < 20000; ++i) free(letters(48));
    return keep(text[0]);
}

CASE(moved_by_realloc) {
    char* text = letters(16);
    keep((long)realloc(HIDE(text), 4000));
    return keep(text[0]);
}

struct Node {
    struct Node* next;
};

CASE(list_freed_in_order) {
    struct Node* node = HIDE(calloc(1, sizeof *node));
    free(HIDE(node));
    return keep((long)node->next);
}

CASE(large_block) {
    return keep(freed(8 << 20)[100]);
}
CASE(strlen_reads) {
    return keep((long)strlen(freed(20)));
}
CASE(memcpy_writes) {
    return keep((long)memcpy(freed(20), HIDE("text"), HIDE(4)));
}
CASE(write_call) {
    return keep(write(STDOUT_FILENO, freed(20), 4));
}

CASE(closed_stream) {
    FILE* stream = fopen("/dev/null", "r");
    fclose(HIDE(stream));
    return keep(feof(stream));
}

CASE(middle_of_a_large_block) {
    return keep(freed(8 << 20)[4 << 20]);
}

CASE(string_in_a_large_block) {
    return keep((long)strlen(freed(8 << 20) + (4 << 20)));
}
