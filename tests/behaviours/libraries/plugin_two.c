#include "tests/behaviours/behaviour.h"

int plugin(void) {
    spin(222);
    return 2;
}
