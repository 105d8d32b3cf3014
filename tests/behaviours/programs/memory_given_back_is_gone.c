// mode: snapshot
// Memory of the snapshot is given back in each way, and is there again for the next run.
#include <setjmp.h>

#include "tests/behaviours/behaviour.h"

enum { kPage = 4096, kSize = 4 * kPage, kPrivate = MAP_PRIVATE | MAP_ANONYMOUS };
enum { kUnmapped, kShrunk, kMoved, kDropped, kCovered, kClosed, kAreas };

static sigjmp_buf escape;

HANDLER(leave) {
    siglongjmp(escape, info->si_code);
}

/// The code of the fault that a read there gives, or 0.
static int fault_at(const volatile char* address) {
    switch (sigsetjmp(escape, 1)) {
        case 0: (void)*address; return 0;
        case SEGV_MAPERR: return SEGV_MAPERR;
        default: return SEGV_ACCERR;
    }
}

/// To the program's own code and to the kernel.
static int is_gone(char* page) {
    unsigned char is_resident = 0;
    return fault_at(page) == SEGV_MAPERR && FAILS(mincore(page, kPage, &is_resident), ENOMEM) &&
           FAILS(pread(STDIN_FILENO, page, 1, 0), EFAULT);
}

static char* map(void* address, int flags) {
    char* const memory = mmap(address, kSize, PROT_READ | PROT_WRITE, kPrivate | flags, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static int is_as_filled(const char* area) {
    return area[0] == 'e' && memcmp(area, area + 1, kSize - 1) == 0;
}

int main(void) {
    char* areas[kAreas];
    handle(SIGSEGV, leave, 0);
    for (int i = 0; i < kAreas; ++i) areas[i] = memset(map(NULL, 0), 'e', kSize);
    sbrk((intptr_t)(-(uintptr_t)sbrk(0) % kPage));
    char* const heap = memset(sbrk(kSize), 'e', kSize);

    TAKE_INPUT();
    for (int i = 0; i < kAreas; ++i) CHECK(is_as_filled(areas[i]));
    CHECK(is_as_filled(heap) && sbrk(0) == heap + kSize && is_gone(heap + kSize));
    char* const target = map(NULL, 0);
    char* const fresh = map(NULL, 0);
    CHECK(target[0] == 0 && fresh[0]++ == 0 && munmap(fresh, kSize) == 0 && is_gone(fresh));
    CHECK(map(fresh, MAP_FIXED_NOREPLACE) == fresh && fresh[0]++ == 0);

    char* area = areas[kUnmapped];
    CHECK(munmap(area + kPage, kPage) == 0 && is_gone(area + kPage) && area[2 * kPage] == 'e');
    area = areas[kShrunk];
    CHECK(mremap(area, kSize, kPage, 0) == area && is_gone(area + kPage));
    CHECK(mremap(area, kPage, kSize, 0) == area && area[0] == 'e' && area[kPage] == 0);
    area = areas[kMoved];
    CHECK(mremap(area, kSize, kSize, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
    CHECK(is_as_filled(target) && is_gone(areas[kMoved]));
    area = areas[kDropped];
    CHECK(madvise(area, kPage, MADV_DONTNEED) == 0 && area[0] == 0 && area[kPage] == 'e');
    area = areas[kCovered];
    CHECK(map(area, MAP_FIXED) == area && area[0]++ == 0);
    area = areas[kClosed];
    CHECK(mprotect(area, kSize, PROT_NONE) == 0 && fault_at(area) == SEGV_ACCERR);

    CHECK(brk(heap + kPage) == 0 && is_gone(heap + kPage) && heap[0] == 'e');
    CHECK(brk(heap + (4 * kSize)) == 0 && heap[kPage]++ == 0 && heap[2 * kSize]++ == 0);
    return 0;
}
