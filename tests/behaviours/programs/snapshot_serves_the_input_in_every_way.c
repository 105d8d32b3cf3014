// mode: snapshot
// arguments: @@
#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    struct stat status;
    char text[16] = "";
    CHECK(argc == 2 && stat("./input", &status) == 0 && status.st_size == 5 &&
          S_ISREG(status.st_mode));
    const int first = open(argv[1], O_RDONLY);
    const int second = open(argv[1], O_RDWR);
    CHECK(read(first, text, 2) == 2 && read(second, text + 2, 8) == 5 &&
          strcmp(text, "ininput") == 0);
    CHECK(pread(first, text, 8, 3) == 2 && lseek(first, 0, SEEK_END) == 5);
    char* const view = mmap(NULL, 5, PROT_READ | PROT_WRITE, MAP_SHARED, second, 0);
    CHECK(memcmp(view, "input", 6) == 0 && write(second, " and more", 9) == 9);
    view[0] = 'X';
    return 0;
}
