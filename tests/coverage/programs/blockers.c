// Each function has one blocker, of the kind that its name says. They read the file in argv[1].
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static unsigned char input[256];
static size_t size;
static int is_verbose;
static int is_armed;
static volatile int total;
static const char* volatile name = "none";
static struct {
    int level;
    char others[64];
} settings;

struct Parser {
    int is_strict;
    int has_error;
};

APART void little(void) {
    total = total + 1;
}

APART void much(void) {
    for (int i = 0; i < total; ++i) {
        if (total % 3 == 0) puts("three");
        if (total % 5 == 0) putchar('5');
        if (total % 7 == 0) total = total + 2;
    }
}

APART void by_option(void) {
    if (is_verbose) much();
}

APART void by_copied_option(const struct Parser* parser) {
    if (parser->is_strict) much();
}

APART void by_variable(void) {
    if (getenv("BLOCKERS_DEBUG") != NULL) much();
}

APART void by_magic(void) {
    uint32_t magic = 0;
    memcpy(&magic, input + 4, sizeof magic);
    if (magic == 0x4b434f4c) little();
}

APART void by_big_endian(void) {
    uint32_t word = 0;
    memcpy(&word, input + 8, sizeof word);
    const volatile uint32_t number = __builtin_bswap32(word);
    if (number == 0x01020304) little();
}

APART void by_bound(void) {
    if (input[12] > 0xf0) little();
}

APART void by_table(void) {
    static const volatile unsigned char kClasses[256] = {['#'] = 7};
    if (kClasses[input[13]] == 7) little();
}

APART void by_strcmp(void) {
    if (strcmp((const char*)input + 16, "open sesame") == 0) little();
}

APART int is_same(const volatile char* one, const volatile char* other) {
    for (; *one == *other; ++one, ++other) {
        if (*one == '\0') return 1;
    }
    return 0;
}

APART void by_own_compare(void) {
    if (is_same((const char*)input + 16, "abracadabra")) little();
}

APART void by_size(void) {
    if (size == 200) little();
}

APART void by_switch(void) {
    switch (input[14]) {
        case 'k': total = total * 2; break;
        case 'l': total = total * 3; break;
        case 'm': total = total - 4; break;
        case 'n': total = total ^ 5; break;
        case 'o': total = total | 6; break;
        case 'p': little(); break;
        default: break;
    }
}

APART void arm(struct Parser* parser) {
    if (input[15] != '!') return;
    is_armed = 1;
    name = "some";
    parser->has_error = 1;
    little();
}

APART void by_missing_byte(void) {
    if (input[100] != 0) little();
}

APART void by_zero_field(void) {
    const volatile uint16_t number = (uint16_t)(input[21] << 8 | input[22]);
    if (number == 0x1234) little();
}

APART void by_strstr(void) {
    if (strstr((const char*)input, "NEEDLE") != NULL) little();
}

APART void by_token(void) {
    const char* const token = getenv("BLOCKERS_TOKEN");
    if (token == NULL) return;
    if (strcmp((const char*)input + 16, token) == 0) much();
}

APART void by_parsed_setting(void) {
    if (settings.level == 9) much();
}

APART void by_name(void) {
    if (name[0] == 's') little();
}

APART void by_count(void) {
    static volatile unsigned char counts[1024];
    ++counts[512 + input[0]];
    if (counts[512 + 'Z'] != 0) little();
}

APART void by_flag(void) {
    if (is_armed) little();
}

APART void by_field(const struct Parser* parser) {
    if (parser->has_error) little();
}

int main(int count, char** arguments) {
    is_verbose = count > 2 && strcmp(arguments[2], "-v") == 0;
    memset(&settings, 0, sizeof settings - (size_t)total);
    settings.level = (int)strtol(count > 3 ? arguments[3] : "3", NULL, 10);
    FILE* const file = fopen(arguments[1], "rb");
    if (file == NULL) return 1;
    size = fread(input, 1, sizeof input - 1, file);
    fclose(file);
    struct Parser parser = {is_verbose, 0};
    arm(&parser);
    by_option();
    by_copied_option(&parser);
    by_variable();
    by_magic();
    by_big_endian();
    by_bound();
    by_table();
    by_strcmp();
    by_own_compare();
    by_size();
    by_switch();
    by_missing_byte();
    by_zero_field();
    by_strstr();
    by_token();
    by_parsed_setting();
    by_name();
    by_count();
    by_flag();
    by_field(&parser);
    return 0;
}
