// tracers: translated
// counts: 4321
#include "tests/behaviours/behaviour.h"

static long get_user_id(void) {
    long result = 199;  // getuid32
    __asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
    return result;
}

int main(void) {
    CHECK(get_user_id() == getuid());
    spin(4321);
    return 0;
}
