// ends: SIGABRT
#include "tests/behaviours/behaviour.h"

int main(void) {
    abort();
}
