// arguments: @@
// As a compressor does, and worse: it replaces its input, and leaves a deep tree that it has
// locked.
#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    char sibling[4096];
    CHECK(argc == 2 && holds_input(open(argv[1], O_RDWR)));
    snprintf(sibling, sizeof sibling, "%s.gz", argv[1]);
    CHECK(open(sibling, O_WRONLY | O_CREAT | O_EXCL, 0) >= 0);
    CHECK(unlink(argv[1]) == 0 && mkdir(argv[1], 0) == 0);
    for (int depth = 0; depth < 200; ++depth) {
        CHECK(mkdir("litter", 0700) == 0 && chdir("litter") == 0 && symlink("/", "root") == 0);
        CHECK(chmod("..", 0) == 0);
    }
    return 0;
}
