#include "tests/behaviours/behaviour.h"

int plugin(void) {
    spin(111);
    return 1;
}
