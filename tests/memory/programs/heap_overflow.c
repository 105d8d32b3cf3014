#include <emmintrin.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "case.h"

CASE(read_one_byte) {
    return keep(letters(13)[13]);
}

CASE(write_one_byte) {
    char* text = block(16);
    text[16] = 1;
    return keep((long)text);
}

CASE(read_word_across_the_end) {
    long word;
    memcpy(&word, letters(12) + 6, sizeof word);
    return keep(word);
}

CASE(aligned_word_decides_a_branch) {
    return branch_on(((long*)letters(12))[1] >> 40 == 7);
}

CASE(write_vector) {
    char* text = block(40);
    _mm_storeu_si128((__m128i*)(text + 28), _mm_set1_epi8(1));
    return keep((long)text);
}

CASE(loop_one_too_far) {
    const int count = HIDE(25);
    int* squares = (int*)block(count * sizeof(int));
    for (int i = 0; i <= count; ++i) squares[i] = i * i;
    return keep((long)squares);
}

CASE(increment) {
    int* counts = HIDE(calloc(4, sizeof(int)));
    ++counts[HIDE(4)];
    return keep((long)counts);
}

CASE(floating_point) {
    return keep((long)((double*)letters(24))[3]);
}
CASE(empty_block) {
    return keep(block(0)[0]);
}
CASE(shrunk_by_realloc) {
    return keep(((char*)HIDE(realloc(letters(100), 10)))[10]);
}
CASE(aligned_block) {
    return keep(((char*)HIDE(memalign(256, 100)))[100]);
}

CASE(posix_aligned_block) {
    void* start = NULL;
    return posix_memalign(&start, 64, 10) == 0 ? keep(((char*)HIDE(start))[10]) : 1;
}

CASE(large_block) {
    return keep(block(20 << 20)[20 << 20]);
}
CASE(block_of_the_c_library) {
    return keep(HIDE(strdup(HIDE("name")))[5]);
}

static void* overrun(void* text) {
    ((char*)text)[8] = 1;
    return NULL;
}

CASE(second_thread) {
    pthread_t thread;
    pthread_create(&thread, NULL, overrun, block(8));
    return pthread_join(thread, NULL);
}

CASE(repeated_store) {
    char* to = block(30);
    size_t count = 31;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
    return 0;
}

CASE(repeated_copy_into_the_next_block) {
    char* to = block(32);
    const char* from = letters(800);
    keep((long)block(800));
    size_t count = 25;
    __asm__ volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    return 0;
}

CASE(memcpy_writes) {
    return keep((long)memcpy(block(100), letters(101), HIDE(101)));
}
CASE(memcpy_reads) {
    return keep((long)memcpy(block(8), letters(5), HIDE(6)));
}

CASE(memmove_within) {
    char* text = letters(64);
    return keep((long)memmove(text + 1, text, HIDE(64)));
}

CASE(memset_writes) {
    return keep((long)memset(block(5000), 0, HIDE(5001)));
}
CASE(memcmp_reads) {
    return keep(memcmp(letters(9), letters(12), HIDE(12)));
}
CASE(memchr_reads) {
    return keep((long)memchr(letters(9), 'z', HIDE(10)));
}
CASE(strlen_reads) {
    return keep((long)strlen(letters(21)));
}
CASE(strchr_reads) {
    return keep((long)strchr(letters(3), 'z'));
}
CASE(strcmp_reads) {
    return keep(strcmp(letters(4), HIDE("aaaaaa")));
}
CASE(strstr_reads) {
    return keep((long)strstr(letters(40), HIDE("ab")));
}
CASE(strcpy_writes) {
    return keep((long)strcpy(block(5), HIDE("hello")));
}
CASE(strncpy_pads) {
    return keep((long)strncpy(block(8), HIDE("hi"), HIDE(9)));
}
CASE(strcat_writes) {
    return keep((long)strcat(HIDE(strcpy(block(8), "four")), HIDE("more")));
}
CASE(wcslen_reads) {
    return keep((long)wcslen((wchar_t*)letters(16)));
}
CASE(sprintf_writes) {
    return keep(sprintf(block(4), "%d", HIDE(12345)));
}
CASE(printf_reads) {
    return keep(printf("[%s]\n", letters(6)));
}
CASE(fread_writes) {
    return keep((long)fread(block(10), 1, HIDE(11), fopen("/dev/zero", "r")));
}
CASE(read_call) {
    return keep(read(open("/dev/zero", O_RDONLY), block(10), HIDE(11)));
}
CASE(write_call) {
    return keep(write(STDOUT_FILENO, letters(10), HIDE(11)));
}
CASE(path_of_a_call) {
    return keep(open(letters(7), O_RDONLY));
}
CASE(stat_call) {
    return keep(stat("/", (struct stat*)block(100)));
}

CASE(writev_call) {
    const struct iovec parts[] = {{letters(4), 4}, {letters(4), 5}};
    return keep(writev(STDOUT_FILENO, parts, 2));
}

CASE(pipe_call) {
    return keep(pipe((int*)block(4)));
}
CASE(clock_call) {
    return keep(clock_gettime(CLOCK_REALTIME, (struct timespec*)block(8)));
}

CASE(list_of_arguments) {
    char** words = (char**)block(sizeof *words);
    words[0] = HIDE("none");
    return keep(execv("/nonexistent", words));
}
