// looker HOW PATH: reads its input, looks at PATH, and exits with what it has seen there.
#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int first_digit(int fd) {
    char digit = '0';
    return read(fd, &digit, 1) == 1 ? digit - '0' : 0;
}

static int count_entries(const char* path) {
    DIR* folder = opendir(path);
    int count = 0;
    while (folder != NULL && readdir(folder) != NULL) ++count;
    if (folder != NULL) closedir(folder);
    return count;
}

static int status_of_child(char** words) {
    pid_t child = 0;
    int status = 0;
    if (posix_spawnp(&child, words[0], NULL, NULL, words, environ) != 0) return 0;
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

int main(int argc, char** argv) {
    if (argc < 3 || first_digit(STDIN_FILENO) == 0) return 0;
    const char* how = argv[1];
    const char* path = argv[2];
    char target[64];
    struct stat status;
    if (strcmp(how, "read") == 0) return first_digit(open(path, O_RDONLY));
    if (strcmp(how, "access") == 0) return access(path, F_OK) == 0;
    if (strcmp(how, "list") == 0) return count_entries(path);
    if (strcmp(how, "date") == 0) return stat(path, &status) == 0 ? (int)status.st_mtime % 100 : 0;
    if (strcmp(how, "readlink") == 0) return (int)readlink(path, target, sizeof target);
    if (strcmp(how, "spawn") == 0) return status_of_child(argv + 2);
    if (strcmp(how, "link") == 0 && symlink(path, "own") != 0) return 0;
    if (strcmp(how, "enter") == 0 && chdir(path) != 0) return 0;
    const int folder = strcmp(how, "at") == 0 ? open(path, O_RDONLY) : AT_FDCWD;
    return first_digit(openat(folder, strcmp(how, "link") == 0 ? "own/value" : "value", O_RDONLY));
}
