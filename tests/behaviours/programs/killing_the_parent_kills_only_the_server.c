// ends: killed server
#include "tests/behaviours/behaviour.h"

int main(void) {
    kill(getppid(), SIGKILL);
    pause();
    return 0;
}
