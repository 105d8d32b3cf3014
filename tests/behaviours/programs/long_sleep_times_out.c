// ends: timeout
// mode: snapshot
// Time that is skipped still counts.
#include "tests/behaviours/behaviour.h"

int main(void) {
    TAKE_INPUT();
    return (int)sleep(30);
}
