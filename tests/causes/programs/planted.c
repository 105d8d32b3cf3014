// Planted bugs. The input's first byte chooses one, and its second the way there. A bug with a
// small letter takes its bad value from the input long before it uses that; cause_test.cpp lists
// the bytes. With PLANTED_REPORT set, the program prints its crash's signal and address instead of
// dying.
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static unsigned char input[64];
static const char* input_path;
static volatile long sink;
static _Thread_local volatile int own_number = 7;
static char* volatile nowhere;
static volatile size_t name_size = 24;

static struct {
    char name[16];
    void (*callback)(void);
    long offset;
    int divisor;
    unsigned char* copy;
} state;

APART static void greet(void) {
    sink = 1;
}

APART static void busy(void) {
    for (unsigned i = 0; i < 20000; ++i) sink = (sink * 31) + input[i % sizeof input];
}

static long from_hex(const unsigned char* digits) {
    static const unsigned char kValues[256] = {['1'] = 1, 2, 3, 4, 5, 6, 7, 8, 9};
    long value = 0;
    for (int i = 0; i < 4; ++i) value = value << 4 | kValues[digits[i]];
    return value;
}

static long through(int to, int from, const unsigned char* bytes, size_t size) {
    uint32_t value = 0;
    if (write(to, bytes, size) < 0) exit(3);
    lseek(from, 0, SEEK_SET);
    return read(from, &value, size) < 0 ? 0 : value;
}

static void* in_thread(void* unused) {
    own_number = 8;
    state.offset = input[5] * 256 + input[6];
    return unused;
}

static void on_signal(int signal) {
    for (int i = 0; i < signal; ++i) busy();
}

APART static long across_signal(long value) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    return value + 1;
}

APART static void take_from_system(int bug) {
    int ends[2];
    pthread_t thread;
    if (bug == 'e' && pipe(ends) == 0) state.offset = through(ends[1], ends[0], input + 18, 3);
    if (bug == 'h' && pthread_create(&thread, NULL, in_thread, NULL) == 0)
        pthread_join(thread, NULL);
    if (bug == 'm') {
        const int file = fileno(tmpfile());
        state.offset = through(file, file, input + 13, 1);
    }
    if (bug == 'n')
        state.copy = mmap(NULL, 64, PROT_READ, MAP_PRIVATE, open(input_path, O_RDONLY), 0);
    if (bug == 'p') state.offset = across_signal(input[4]);
}

APART static void take(int bug) {
    static void (*const kHandlers[256])(void) = {['x' ^ 1] = greet};
    uint64_t word = 0;
    state.callback = greet;
    switch (bug) {
        case 'a': memcpy(state.name, input + 8, name_size); break;
        case 'b':
            if (input[10] < 0xfe) state.offset = input[10] << 8 | input[11];
            break;
        case 'c': state.divisor = input[12] ^ 'x'; break;
        case 'd': state.offset = from_hex(input + 14); break;
        case 'f': state.copy = realloc(memcpy(malloc(64), input, name_size * 2), 200000); break;
        case 'g': state.offset = atoi((const char*)input + 32); break;
        case 'i':
            memcpy(&word, input + 36, 4);
            state.offset = (long)(word >> 8 & 0xff);
            break;
        case 'j': state.callback = kHandlers[input[7]]; break;
        case 'k':
            for (size_t i = 0; i < sizeof state.name; ++i)
                state.name[i] = (char)(input[30 + (2 * i)] << 4 | (input[31 + (2 * i)] & 15));
            break;
        case 'l': state.offset = (long)(input[9] * 2.5); break;
        case 'o': state.offset = input[2] + input[3]; break;
        case 'q': state.copy = (unsigned char*)strdup((const char*)input + 38); break;
        case 'r': state.offset = input[38] > input[39] ? input[38] : input[39]; break;
        case 's':
            memcpy(&word, input + 40, sizeof word);
            state.offset = (long)(__builtin_bswap64(word) >> 40);
            break;
        default: take_from_system(bug);
    }
}

#define READER(name, value)                                        \
    APART static void name(void) {                                 \
        sink = nowhere[((long)(value) << 8) + 0x10000] + __LINE__; \
    }
READER(use_d, state.offset)
READER(use_e, state.offset << 16)
READER(use_f, state.copy[22])
READER(use_g, state.offset)
READER(use_h, state.offset << 16)
READER(use_i, state.offset)
READER(use_k, state.name[9])
READER(use_l, state.offset)
READER(use_m, state.offset)
READER(use_n, state.copy[23])
READER(use_o, state.offset)
READER(use_p, state.offset)
READER(use_q, state.copy[2])
READER(use_r, state.offset)
READER(use_s, state.offset << 16)

APART static void use_a(void) {
    state.callback();
    sink = 'a';
}

APART static void use_b(void) {
    nowhere[(state.offset << 24) + 0x10000] = (char)input[8];
}

APART static void use_c(void) {
    sink = 1000 / state.divisor;
}

APART static void use_j(void) {
    state.callback();
    sink = 'j';
}

APART static void report(const char* message) {
    fprintf(stderr, "planted: %s\n", message);
    abort();
}

APART static void die(const char* message) {
    fflush(stdout);
    report(message);
}

APART static void check(int holds) {
    if (!holds) die("a check has failed");
}

APART static void release(void* block) {
    free(block);
}

APART static void fail_by_helpers(int bug) {
    if (bug == 'A') die("one");
    sink = 1;
    if (bug == 'B') die("another");
    check(bug != 'C');
    sink = 2;
    check(bug != 'D');
    sink = 3;
}

APART static void fail_at_once(int bug) {
    if (bug == 'E') abort();
    sink = 1;
    if (bug == 'F') abort();
    sink = 2;
    if (bug == 'G') __builtin_trap();
    sink = 3;
    assert(input[0] != 'H');
}

APART static void fail_in_library(int bug) {
    static char source[9000];
    void* volatile block = malloc(200);
    if (bug == 'I') sink = (long)strlen(nowhere);
    if (bug == 'J') sink = (long)strlen(nowhere + 1) + 1;
    if (bug == 'K') memcpy(nowhere, source, (size_t)1 << (3 * input[1]));
    release(block);
    if (bug == 'L') release(block);
    if (bug == 'O') memset(source, 0, ((size_t)input[44] << 24) + sizeof source);
    sink = 1;
    if (bug == 'M') release(block);
    sink = 2;
}

static void parse_value(unsigned depth);

APART static void parse_list(unsigned depth) {
    parse_value(depth + 1);
    sink = 'l';
}

APART static void parse_map(unsigned depth) {
    parse_value(depth + 1);
    sink = 'm';
}

APART static void parse_value(unsigned depth) {
    if (input[0] == 'N') (input[1] >> depth % 2 & 1 ? parse_list : parse_map)(depth);
    sink = 'v';
}

APART static void use(int bug) {
    static void (*const kUses[128])(void) = {
        ['a'] = use_a, use_b, use_c, use_d, use_e, use_f, use_g, use_h, use_i, use_j,
        use_k,         use_l, use_m, use_n, use_o, use_p, use_q, use_r, use_s};
    if (kUses[bug % 128] != NULL) kUses[bug % 128]();
    fail_by_helpers(bug);
    fail_at_once(bug);
    fail_in_library(bug);
    parse_value(0);
    sink = 0;
}

APART static void go(int bug, int way) {
    if (way >= 2) {
        go(bug, way - 2);
    } else if (way == 1) {
        busy();
        use(bug);
        busy();
    } else {
        use(bug);
    }
    sink = way;
}

static void print_crash(int signal, siginfo_t* info, void* context) {
    (void)context;
    printf("%d %p\n", signal, signal == SIGFPE ? NULL : info->si_addr);
    exit(0);
}

int main(int argc, char** argv) {
    const struct sigaction action = {.sa_sigaction = print_crash, .sa_flags = SA_SIGINFO};
    if (getenv("PLANTED_REPORT") != NULL) {
        sigaction(SIGSEGV, &action, NULL);
        sigaction(SIGFPE, &action, NULL);
    }
    input_path = argv[argc - 1];
    if (fread(input, 1, sizeof input - 1, fopen(input_path, "rb")) < 2) return 1;
    take(input[0]);
    busy();
    go(input[0], input[1] % 8);
    return 0;
}
