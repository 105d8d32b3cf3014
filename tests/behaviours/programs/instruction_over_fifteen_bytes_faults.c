#include "tests/behaviours/code.h"

TEMPLATE(longest, ".fill 14, 1, 0x66; nop; ret");
TEMPLATE(too_long, ".fill 15, 1, 0x66; nop; ret");

int main(void) {
    CHECK(holds_input(0));
    unsigned char* page = map_pages(1, kAnyAccess);
    COPY_TEMPLATE(page, longest);
    CHECK(fault_of(page, 0).signal == 0);
    COPY_TEMPLATE(page, too_long);
    const struct Fault fault = fault_of(page, 0);
    CHECK(fault.signal == SIGSEGV && fault.code == SI_KERNEL && fault.pc == page);
    return 0;
}
