// mode: snapshot
// Runs write here and there in a gibibyte, and so does the kernel for them.
#include "tests/behaviours/behaviour.h"

enum { kPage = 4096, kSize = 1 << 30, kDense = 32 << 20, kStride = 4 << 20 };

int main(void) {
    volatile char* const heap = malloc(kSize);
    CHECK(heap != NULL);
    // Huge pages would make the whole of it resident.
    madvise((void*)((uintptr_t)heap & -kPage), kSize, MADV_NOHUGEPAGE);
    memset((char*)heap, 'e', kDense);
    for (size_t at = kDense; at < kSize; at += kStride) heap[at] = 'e';

    TAKE_INPUT();
    const int program = open("/proc/self/exe", O_RDONLY);
    for (size_t at = 0; at < kSize; at += kStride) {
        const char filling = at < kDense ? 'e' : 0;
        volatile char* const for_kernel = heap + at + (9 * kPage);
        CHECK(heap[at] == 'e' && heap[at + (5 * kPage)] == filling);
        CHECK(for_kernel[1] == filling && for_kernel[kPage + 1] == filling);
        heap[at] = heap[at + (5 * kPage)] = 'r';
        CHECK(pread(program, (char*)for_kernel, 4, 0) == 4 && for_kernel[1] == 'E');
        CHECK(pread(STDIN_FILENO, (char*)for_kernel + kPage, 5, 0) == 5);
    }
    return 0;
}
