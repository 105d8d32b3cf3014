#include <emmintrin.h>
#include <poll.h>
#include <unistd.h>

#include "case.h"

CASE(byte_decides) {
    return branch_on(block(8)[3] == 'x');
}

CASE(field_decides) {
    int* fields = (int*)block(3 * sizeof(int));
    fields[0] = fields[1] = 1;
    return branch_on(HIDE(fields)[2] > 0);
}

CASE(one_bit_decides) {
    return branch_on(*(int*)block(4) >> 9 & 1);
}
CASE(double_decides) {
    return branch_on(*(double*)block(8) > 1.5);
}
CASE(added_by_realloc) {
    return branch_on(((char*)HIDE(realloc(letters(8), 16)))[12]);
}

CASE(sum_decides) {
    const int count = HIDE(10);
    int* numbers = (int*)block(count * sizeof(int));
    for (int i = 1; i < count; ++i) numbers[i] = i;
    numbers = HIDE(numbers);
    int sum = 0;
    for (int i = 0; i < count; ++i) sum += numbers[i];
    return branch_on(sum == 45);
}

CASE(copied_to_a_block) {
    const char* copy = HIDE(memcpy(letters(64), block(64), HIDE(64)));
    return branch_on(copy[40]);
}

CASE(copied_to_the_stack) {
    char copy[32];
    memcpy(copy, block(32), HIDE(32));
    return branch_on(HIDE(copy)[9]);
}

struct Point {
    long x, y, z, w;
};

CASE(copied_as_a_structure) {
    struct Point* from = (struct Point*)block(sizeof *from);
    struct Point* to = (struct Point*)letters(sizeof *to);
    from->x = from->y = from->w = 1;
    *to = *HIDE(from);
    return branch_on(HIDE(to)->z != 0);
}

__attribute__((noinline)) static int judge(int value) {
    return branch_on(HIDE(value) * 3 + 1 == 100);
}

CASE(passed_to_a_function) {
    return judge(*(int*)block(4));
}

CASE(indexes_a_table) {
    static const volatile char kTable[256] = {1};
    return keep(kTable[(unsigned char)block(4)[1]]);
}

CASE(string_has_no_end) {
    char* text = block(32);
    memcpy(text, HIDE("abc"), HIDE(3));
    return keep((long)strlen(text));
}

CASE(compared_by_memcmp) {
    return branch_on(memcmp(block(8), HIDE("12345678"), HIDE(8)) == 0);
}
CASE(printed) {
    return printf("%d\n", *(int*)block(4)) < 0;
}
CASE(exit_status) {
    return *(int*)block(4) & 1;
}

CASE(written_out) {
    char* record = block(16);
    memset(record, 'a', HIDE(12));
    return keep(write(STDOUT_FILENO, record, 16));
}

CASE(written_to_a_stream) {
    return keep((long)fwrite(block(16), 1, 16, stdout));
}

CASE(after_a_short_read) {
    int ends[2];
    char* text = block(16);
    if (pipe(ends) != 0 || write(ends[1], "abc", 3) != 3 || read(ends[0], text, 16) != 3) return 1;
    return branch_on(text[3] == 'd');
}

CASE(put_as_a_character) {
    return keep(putchar(block(4)[1]));
}
CASE(offset_of_a_call) {
    return keep(lseek(STDIN_FILENO, *(long*)block(8), SEEK_SET));
}
CASE(quotient_decides) {
    return branch_on(*(unsigned*)block(4) / HIDE(7U) == 3);
}
CASE(atomic_sum_decides) {
    return branch_on(__sync_add_and_fetch((int*)block(4), 1) == 5);
}

CASE(events_of_a_poll) {
    struct pollfd* wanted = (struct pollfd*)block(sizeof *wanted);
    wanted->fd = STDOUT_FILENO;
    return keep(poll(wanted, 1, 0));
}

CASE(bit_field_decides) {
    struct Flags {
        unsigned set : 3;
        unsigned unset : 3;
    }* flags = (struct Flags*)block(sizeof *flags);
    flags->set = 1;
    return branch_on(HIDE(flags)->unset == 2);
}

CASE(sum_of_lanes_decides) {
    int* numbers = (int*)letters(32);
    memcpy(numbers + 6, block(4), HIDE(4));
    __m128i sums =
        _mm_add_epi32(_mm_load_si128((__m128i*)numbers), _mm_load_si128((__m128i*)numbers + 1));
    sums = _mm_add_epi32(sums, _mm_shuffle_epi32(sums, 0xee));
    return branch_on(_mm_cvtsi128_si32(_mm_add_epi32(sums, _mm_srli_si128(sums, 4))) == 7);
}
