// It runs or faults by what the second mapping is at that moment.
#include "tests/behaviours/code.h"

int main(void) {
    CHECK(holds_input(0));
    unsigned char* first = map_pages(2, kReadWrite);
    unsigned char* second = first + kPage;
    unsigned char* function = second - 2;
    function[-1] = 0x90;  // nop
    write_function(function, 0x107);
    protect_page(first, kReadExecute);
    for (int value = 1; value < 4; ++value) {
        protect_page(second, kReadWrite);
        const struct Fault fault = fault_of(function - 1, 0);
        CHECK(fault.signal == SIGSEGV && fault.code == SEGV_ACCERR);
        CHECK(fault.pc == function && fault.address == second);

        protect_page(second, kAnyAccess);
        CHECK(call(function - 1) == (value << 8 | 7));
        ++second[0];
        CHECK(call(function - 1) == ((value + 1) << 8 | 7));
    }
    return 0;
}
