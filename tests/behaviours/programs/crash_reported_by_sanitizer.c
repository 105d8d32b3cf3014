// build: -fsanitize=address
// ends: SIGABRT
// edges: vary
#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    char* copy = strdup(argv[0]);
    const int past_the_end = ((volatile unsigned char*)copy)[strlen(copy) + argc];
    free(copy);
    return past_the_end;
}
