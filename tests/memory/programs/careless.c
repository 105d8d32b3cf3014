/* careless FILE [always]: the file's first letter chooses a mistake. Only that of 'D' makes it
 * crash. With `always`, every run makes two others first. */
#include "case.h"

#define SEPARATE __attribute__((noinline))

SEPARATE char* make_name(void) {
    return HIDE(letters(10));
}

SEPARATE void drop_name(char* name) {
    free(name);
    keep(0);
}

SEPARATE int use_name(const char* name, int at) {
    return keep(name[at]);
}

int main(int argc, char** argv) {
    FILE* file = argc > 1 ? fopen(argv[1], "r") : NULL;
    const int letter = file != NULL ? fgetc(file) : EOF;
    char* name = make_name();
    if (argc > 2) keep(name[11] + (long)strlen(name));
    if (letter == 'O') use_name(name, 10);
    if (letter == 'U') branch_on(block(4)[0]);
    drop_name(HIDE(name));
    if (letter == 'F') use_name(name, 3);
    if (letter == 'D') drop_name(name);
    return 0;
}
