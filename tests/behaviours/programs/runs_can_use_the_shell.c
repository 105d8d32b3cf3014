// mode: snapshot
// edges: vary
// The shell is covered too, and what it does depends on when its signals come.
#include "tests/behaviours/behaviour.h"

// NOLINTBEGIN(bugprone-command-processor)
int main(void) {
    CHECK(system("echo early > note") == 0);

    TAKE_INPUT();
    const int status = system("echo late >> note; exit 3");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 3);
    CHECK(gives(open("note", O_RDONLY), "early\nlate\n"));

    char line[16] = {0};
    FILE* const from_shell = popen("read -r word < note; echo \"$word\"", "r");
    CHECK(from_shell && fgets(line, sizeof line, from_shell) && pclose(from_shell) == 0);
    CHECK(strcmp(line, "early\n") == 0);
    FILE* const to_shell = popen("read -r number; exit \"$number\"", "w");
    CHECK(to_shell && fputs("5\n", to_shell) >= 0 && pclose(to_shell) == W_EXITCODE(5, 0));
    return 0;
}
// NOLINTEND(bugprone-command-processor)
