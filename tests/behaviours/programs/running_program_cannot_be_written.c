// A file that is open for writing cannot be executed, nor the other way round.
#include <sys/sendfile.h>

#include "tests/behaviours/behaviour.h"

int main(int count, char** arguments) {
    if (count > 1) return FAILS(open("copy", O_WRONLY), ETXTBSY) ? 0 : 1;
    const int self = open(arguments[0], O_RDONLY | O_CLOEXEC);
    const int copy = open("copy", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    CHECK(sendfile(copy, self, NULL, 1 << 24) > 0);

    TAKE_INPUT();
    char* const again[] = {"copy", "again", NULL};
    CHECK(FAILS(execv("copy", again), ETXTBSY) && close(copy) == 0);
    execv("copy", again);
    return 2;
}
