// A mutator for AFL++. WAY chooses what it does wrong, and it logs its calls to the file LOG.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint8_t made[256];
static uint8_t sealed[256];
static size_t made_size;
static size_t trimmed_size;
static const volatile int* afl_state;

static int is_way(const char* way) {
    const char* const given = getenv("WAY");
    return given != NULL && strcmp(given, way) == 0;
}

static void note(const char* call) {
    const char* const path = getenv("LOG");
    FILE* const log = path != NULL ? fopen(path, "a") : NULL;
    if (log == NULL) return;
    fprintf(log, "%s\n", call);
    fclose(log);
}

void* afl_custom_init(void* state, unsigned seed) {
    afl_state = state;
    srand(seed);
    note("init");
    if (is_way("asks")) {
        note(getenv("AFL_CUSTOM_INFO_PROGRAM"));
        note(getenv("AFL_CUSTOM_INFO_PROGRAM_ARGV"));
        note(getenv("AFL_CUSTOM_INFO_PROGRAM_INPUT"));
        if (access(getenv("AFL_CUSTOM_INFO_OUT"), W_OK) == 0) note("can write");
    }
    return made;
}

void afl_custom_deinit(void* data) {
    if (data == made) note("deinit");
}

uint8_t afl_custom_queue_get(void* data, const char* path) {
    FILE* const file = fopen(path, "r");
    if (file == NULL || data != made) abort();
    fclose(file);
    note("queue_get");
    return !is_way("skips");
}

/// A find of its own must be the last input that it has sealed.
uint8_t afl_custom_queue_new_entry(void* data, const char* path, const char* parent) {
    uint8_t content[sizeof sealed];
    FILE* const file = fopen(path, "r");
    if (file == NULL || data != made) abort();
    const size_t size = fread(content, 1, sizeof content, file);
    fclose(file);
    if (parent != NULL) note(memcmp(content, sealed, size) == 0 ? "own find" : "wrong find");
    FILE* const again = is_way("rewrites") ? fopen(path, "w") : NULL;
    if (again == NULL) return 0;
    fputs("rewritten", again);
    fclose(again);
    return 1;
}

/// Words of digits, and now and then the one that the target crashes on.
size_t afl_custom_fuzz(void* data, uint8_t* input, size_t size, uint8_t** out, uint8_t* other,
                       size_t other_size, size_t most) {
    (void)other, (void)other_size, (void)most;
    if (is_way("reaches")) return afl_state[1000];
    if (is_way("crashes") && rand() % 300 == 0) abort();
    if (is_way("rewrites")) note(size == 9 && memcmp(input, "rewritten", 9) == 0 ? "new" : "old");
    *out = data;
    return rand() % 1000 == 0 ? sprintf(data, "magic") : sprintf(data, "%d padding", rand());
}

/// The last mutant's first four bytes, and then what no file's name may have.
const char* afl_custom_describe(void* data, size_t most) {
    static char text[1024];
    if (is_way("says nothing")) return NULL;
    snprintf(text, most + 1, "%.4s/../\033[2J,sig:9 %0500d", (const char*)data, 0);
    return text;
}

#ifdef SENDS
void afl_custom_fuzz_send(void* data, const uint8_t* input, size_t size) {
    (void)data, (void)input, (void)size;
    note("fuzz_send");
}
#endif

size_t afl_custom_post_process(void* data, uint8_t* input, size_t size, uint8_t** out) {
    (void)data;
    if (size > 200) return 0;
    memcpy(sealed, input, size);
    uint8_t sum = 0;
    for (size_t i = 0; i < size; ++i) sum = (sum * 31) + input[i];
    sealed[size] = sum;
    *out = sealed;
    return size + 1;
}

void afl_custom_post_run(void* data) {
    static int runs;
    if (data == made && ++runs == 100) note("post_run");
}

int afl_custom_init_trim(void* data, uint8_t* input, size_t size) {
    made_size = trimmed_size = size < sizeof made ? size : sizeof made;
    memcpy(data, input, made_size);
    return 2;
}

size_t afl_custom_trim(void* data, uint8_t** out) {
    *out = data;
    return --trimmed_size;
}

int afl_custom_post_trim(void* data, uint8_t is_taken) {
    (void)is_taken;
    if (data == made) note("post_trim");
    return trimmed_size > 1 ? (int)(made_size - trimmed_size) : 2;
}
