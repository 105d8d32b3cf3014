// The word on standard input chooses a finding. Two are null writes, in different functions.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile char* volatile nowhere;
static volatile size_t block_size = 10;

__attribute__((noinline)) static void read_header(void) {
    nowhere[0] = 1;
}

__attribute__((noinline)) static void read_body(void) {
    nowhere[0] = 2;
}

__attribute__((noinline)) static void overrun(void) {
    volatile char* block = malloc(block_size);
    block[block_size] = 1;
    free((void*)block);
}

int main(void) {
    char word[16] = {0};
    if (fread(word, 1, sizeof word - 1, stdin) == 0) return 1;
    if (strcmp(word, "header") == 0) read_header();
    if (strcmp(word, "body") == 0) read_body();
    if (strcmp(word, "overrun") == 0) overrun();
    if (strcmp(word, "stall") == 0) pause();
    return 0;
}
