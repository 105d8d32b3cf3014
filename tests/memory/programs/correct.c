/* What correct programs do, and a careless checker would report. */
#include <dirent.h>
#include <emmintrin.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <wchar.h>

#include "case.h"

static long use_string(char* text, size_t size) {
    char* copy = HIDE(strcpy(block(size), text));
    long sum = (strcmp(text, copy) == 0) + (strncmp(text, copy, size + 9) == 0) +
               (strcasecmp(text, copy) == 0) + (memcmp(text, copy, size) == 0) +
               (long)(strnlen(text, size + 9) + strspn(text, "ab") + strcspn(text, HIDE("xyz")));
    sum += !strchr(text, 'z') + !strrchr(text, 'z') + !memchr(text, 0, HIDE(size + 9)) +
           !memrchr(text, 'z', size) + !strstr(text, HIDE("ab")) + !strpbrk(text, HIDE("xy")) +
           !memmem(text, size, "ab", 2) + !strcasestr(text, "AB");
    free(copy);
    return sum;
}

CASE(strings_of_each_length) {
    long sum = 0;
    for (size_t size = 1; size < 200; ++size) {
        char* text = letters(size);
        text[size - 1] = 0;
        for (size_t skipped = 0; skipped < size && skipped < 5; ++skipped)
            sum += use_string(text + skipped, size - skipped);
        free(text);
    }
    return printf("%ld\n", sum) < 0;
}

CASE(wide_strings) {
    long sum = 0;
    for (size_t count = 1; count < 40; ++count) {
        wchar_t* text = HIDE(wmemset((wchar_t*)block(count * sizeof *text), L'a', count));
        text[count - 1] = 0;
        sum += (long)wcslen(text) + !wcschr(text, L'z') + (wcscmp(text, wcsdup(text)) == 0);
    }
    return printf("%ld\n", sum) < 0;
}

CASE(short_string_in_a_long_block) {
    char* text = HIDE(strcpy(block(256), HIDE("short")));
    return printf("%s %zu\n", HIDE(strcat(text, HIDE(" text"))), strlen(text)) < 0;
}

CASE(own_aligned_search) {
    char* text = letters(19);
    text[18] = 0;
    for (int at = 0;; at += 16) {
        const __m128i piece = _mm_load_si128((const __m128i*)(text + at));
        const int zeroes = _mm_movemask_epi8(_mm_cmpeq_epi8(piece, _mm_setzero_si128()));
        if (zeroes != 0) return printf("%d\n", at + __builtin_ctz(zeroes)) < 0;
    }
}

struct Padded {
    char tag;
    long value;
    unsigned is_set : 1;
    unsigned is_unset : 1;
};

CASE(padding_and_bit_fields) {
    struct Padded* from = (struct Padded*)block(sizeof *from);
    struct Padded* to = (struct Padded*)block(sizeof *to);
    from->tag = 1;
    from->value = 2;
    from->is_set = 1;
    *to = *HIDE(from);
    to = HIDE(to);
    return branch_on(to->tag == 1 && to->value == 2 && to->is_set);
}

CASE(repeated_stores_keep_the_flags) {
    for (size_t size = 0; size < 300; ++size) {
        char* to = block(size);
        size_t count = size;
        int is_carry = 0;
        __asm__ volatile("stc; rep stosb"
                         : "+D"(to), "+c"(count), "=@ccc"(is_carry)
                         : "a"(7)
                         : "memory");
        if (!is_carry || (size != 0 && to[-1] != 7)) return 1;
    }
    return 0;
}

CASE(unused_lanes) {
    int* numbers = (int*)block(16);
    numbers[0] = numbers[1] = 2;
    const __m128i all = _mm_load_si128((__m128i*)HIDE(numbers));
    const __m128i sums = _mm_add_epi32(all, _mm_shuffle_epi32(all, 0xe1));
    return branch_on(_mm_cvtsi128_si32(_mm_unpacklo_epi64(sums, all)) == 4);
}

CASE(block_beyond_the_heap) {
    const size_t size = ((size_t)2 << 30) + 4096;
    char* vast = block(size);
    // A small machine refuses it.
    if (vast == NULL)
        return HIDE(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) != MAP_FAILED;
    vast[0] = vast[size - 1] = 1;
    vast = HIDE(realloc(HIDE(vast), 10));
    return vast[0] != 1;
}

CASE(masked_away) {
    return branch_on((*(unsigned*)block(4) & HIDE(0U)) == 0);
}

CASE(filled_by_linux) {
    struct stat* status = (struct stat*)block(sizeof *status);
    struct timespec* now = (struct timespec*)block(sizeof *now);
    struct utsname* names = (struct utsname*)block(sizeof *names);
    int* ends = (int*)block(2 * sizeof *ends);
    int* waiting = (int*)block(sizeof *waiting);
    if (stat("/", status) != 0 || clock_gettime(CLOCK_REALTIME, now) != 0 || uname(names) != 0 ||
        pipe(ends) != 0 || ioctl(ends[0], FIONREAD, waiting) != 0)
        return 1;
    return branch_on(S_ISDIR(status->st_mode) && now->tv_nsec >= 0 && *waiting == 0 &&
                     strlen(names->machine) > 0 && readdir(opendir("/"))->d_name[0] != 0);
}

CASE(allocator_promises) {
    char* grown = HIDE(realloc(HIDE(strdup("kept")), 1 << 20));
    void* aligned = HIDE(aligned_alloc(4096, 4096));
    errno = 0;
    const int fails = HIDE(calloc(HIDE((size_t)1 << 40), 1 << 30)) == NULL && errno == ENOMEM;
    const char* empty = block(0);
    char* roomy = block(21);
    memset(roomy, 1, malloc_usable_size(roomy));
    free(HIDE((void*)NULL));
    return !(strcmp(grown, "kept") == 0 && (uintptr_t)aligned % 4096 == 0 && fails &&
             (uintptr_t)block(1) % 16 == 0 && block(0) != empty);
}

CASE(slots_used_again) {
    for (size_t i = 0; i < 3000; ++i) {
        const size_t size = i % 100 == 0 ? 5 << 20 : 1 + (i * 37 % 50000);
        char* zeroes = HIDE(calloc(size, 1));
        if (zeroes[0] != 0 || zeroes[size - 1] != 0) return 1;
        zeroes[0] = zeroes[size - 1] = 1;
        free(HIDE(zeroes));
    }
    return 0;
}

static void* churn(void* given) {
    free(given);
    for (int i = 0; i < 2000; ++i) free(letters(1 + (i % 90)));
    return letters(5);
}

CASE(threads_share_blocks) {
    pthread_t threads[4];
    for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, churn, letters(9));
    for (int i = 0; i < 4; ++i) {
        void* result = NULL;
        pthread_join(threads[i], &result);
        free(result);
    }
    return 0;
}

CASE(child_frees_too) {
    char* text = letters(9);
    const pid_t child = fork();
    free(text);
    if (child == 0) _exit(0);
    int status = 1;
    return waitpid(child, &status, 0) != child || status != 0;
}

static void print_numbers(void) {
    printf("%d %f %s\n", HIDE(1), 2.5, HIDE("three"));
}

CASE(stack_in_a_block) {
    ucontext_t* contexts = (ucontext_t*)block(2 * sizeof *contexts);
    getcontext(&contexts[0]);
    contexts[0].uc_stack = (stack_t){.ss_sp = block(1 << 16), .ss_size = 1 << 16};
    contexts[0].uc_link = &contexts[1];
    makecontext(&contexts[0], print_numbers, 0);
    return swapcontext(&contexts[1], &contexts[0]);
}

CASE(protected_block) {
    char* page = HIDE(valloc(4096));
    page[0] = 1;
    return mprotect(page, 4096, PROT_READ) != 0 || page[0] != 1;
}

static int by_text(const void* left, const void* right) {
    return strcoll(*(char* const*)left, *(char* const*)right);
}

CASE(much_of_the_c_library) {
    setlocale(LC_ALL, "C.UTF-8");
    regex_t pattern;
    char** words = (char**)block(100 * sizeof *words);
    int matches = regcomp(&pattern, "^w(1|2)+[0-9]$", REG_EXTENDED);
    for (int i = 0; i < 100; ++i) {
        if (asprintf(&words[i], "w%d", i * 7) < 0) return 1;
        matches += regexec(&pattern, words[i], 0, NULL, 0) == 0;
    }
    qsort((void*)words, 100, sizeof *words, by_text);
    return printf("%d %s %g\n", matches, words[50], strtod(strdup("1.5e3"), NULL)) < 0;
}
