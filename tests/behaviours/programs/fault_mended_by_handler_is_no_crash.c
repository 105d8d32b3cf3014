#include "tests/behaviours/behaviour.h"

static char* page;

HANDLER(on_fault) {
    CHECK(info->si_addr == page && mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0);
}

int main(void) {
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, on_fault, SA_NODEFER);
    *(volatile char*)page = 7;
    return *page == 7 ? 0 : 1;
}
