// mode: snapshot
// Each run changes, moves and removes what the program made before the snapshot.
#include "tests/behaviours/behaviour.h"

static int make_file(const char* path, const char* text) {
    const int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    CHECK(takes(fd, text));
    return fd;
}

static int holds(const char* path, const char* text) {
    const int fd = open(path, O_RDONLY);
    return gives(fd, text) && close(fd) == 0;
}

static struct stat status_of(const char* path) {
    struct stat status;
    CHECK(stat(path, &status) == 0);
    return status;
}

int main(void) {
    CHECK(mkdir("cache", 0700) == 0 && mkdir("cache/empty", 0700) == 0);
    CHECK(close(make_file("cache/index", "index")) == 0 && close(make_file("gone", "gone")) == 0);
    CHECK(close(make_file("cut", "whole")) == 0 && symlink("cache/index", "link") == 0);
    const int log = make_file("log", "first");
    const int nameless = make_file("nameless", "secret");
    const int folder = open("cache", O_RDONLY | O_DIRECTORY);
    FILE* const temporary = tmpfile();
    CHECK(unlink("nameless") == 0 && temporary && takes(fileno(temporary), "kept"));

    TAKE_INPUT();
    CHECK(holds("link", "index") && holds("gone", "gone") && holds("cut", "whole"));
    CHECK((status_of("cut").st_mode & 0777) == 0600 && status_of("cut").st_nlink == 1);
    CHECK(FAILS(access("moved", F_OK), ENOENT) && FAILS(access("cache/new", F_OK), ENOENT));
    // The descriptors and the names still lead to the same files.
    CHECK(takes(log, ", second") && holds("log", "first, second"));
    CHECK(mkdirat(folder, "new", 0700) == 0 && S_ISDIR(status_of("cache/new").st_mode));
    CHECK(lseek(nameless, 0, SEEK_SET) == 0 && gives(nameless, "secret"));
    CHECK(lseek(fileno(temporary), -4, SEEK_CUR) == 0 && gives(fileno(temporary), "kept"));

    CHECK(pwrite(nameless, "public!", 7, 0) == 7 && takes(fileno(temporary), " and more"));
    CHECK(truncate("cut", 2) == 0 && chmod("cut", 0400) == 0 && link("cut", "twin") == 0);
    CHECK(unlink("gone") == 0 && mkdir("gone", 0700) == 0 && rmdir("cache/empty") == 0);
    CHECK(rename("log", "cache/index") == 0 && rename("cache", "moved") == 0);
    return unlink("link");
}
