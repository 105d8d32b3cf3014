#include <sys/resource.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    struct rlimit limit = {200 << 20, 300 << 20};
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0 && getrlimit(RLIMIT_AS, &limit) == 0);
    CHECK(limit.rlim_cur == 200 << 20 && limit.rlim_max == 300 << 20);
    CHECK(mmap(NULL, 100 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    CHECK(mmap(NULL, 200 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    return 0;
}
