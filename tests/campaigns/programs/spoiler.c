// Makes a process group, which no snapshot can undo, unless its input is empty or `0`.
#include <unistd.h>

int main(void) {
    char text[2] = {'0', 0};
    if (read(STDIN_FILENO, text, sizeof text) > 1 || text[0] != '0') setpgid(0, 0);
    return 0;
}
