// A harness for a made-up format, with one planted bug. Each record is a type and a value. A null
// pointer is written through by a 'W' that follows 'O', 'S' and 'C' in that order.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define SEEN __attribute__((noinline))

struct Store {
    int* cell;
    int stage;
    int sum;
};

static int is_initialized;
static int cell;

SEEN static void open_store(struct Store* store) {
    store->cell = &cell;
    store->stage = 1;
}

SEEN static void select_cell(struct Store* store, int value) {
    *store->cell = value;
    store->stage = 2;
}

SEEN static void close_store(struct Store* store) {
    store->cell = NULL;
    store->stage = 3;
}

SEEN static void write_cell(struct Store* store, int value) {
    *store->cell = value;
}

SEEN static void add(struct Store* store, int value) {
    store->sum += value;
}

SEEN static void read_record(struct Store* store, int type, int value) {
    if (type == 'O') open_store(store);
    if (type == 'S' && store->stage == 1) select_cell(store, value);
    if (type == 'C' && store->stage == 2) close_store(store);
    if (type == 'W' && store->stage != 0) write_cell(store, value);
    if (type == 'A') add(store, value);
}

__declspec(dllexport) int LLVMFuzzerInitialize(int* count, char*** arguments) {
    is_initialized = *count >= 1 && (*arguments)[*count] == NULL;
    return 0;
}

__declspec(dllexport) int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    struct Store store = {0};
    if (!is_initialized) abort();
    if (size == 5 && data[0] == 0xf1 && data[1] == 0xf2 && data[2] == 0xf3) {
        // Ways to go wrong that function-level feedback does not lead to.
        if (data[3] == 'p') return data[size];
        while (data[3] == 'h') __asm__ volatile("" ::: "memory");
        if (data[3] == 'x') exit(data[4]);
    }
    for (size_t i = 0; i + 1 < size; i += 2) read_record(&store, data[i], data[i + 1]);
    return store.sum;
}
