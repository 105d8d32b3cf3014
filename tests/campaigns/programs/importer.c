/* importer HOW FILE: an application whose parsers sit behind a dialogue on standard input.
 * HOW is bytes, text, thread, library, nested, jump, child, twice or file. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((noinline, visibility("default")))

/* "Fuzz" crashes, and "Over" reads one byte too many. */
EXPORTED int parse_bytes(int flags, const char* data, size_t size) {
    if (flags != 42) _Exit(9);
    if (size < 4) return 0;
    if (memcmp(data, "Fuzz", 4) == 0) abort();
    return memcmp(data, "Over", 4) == 0 ? ((const volatile char*)data)[size] : 1;
}

#ifndef PLUG_IN
EXPORTED int parse_text(const char* text) {
    printf("text of %zu\n", strlen(text));
    return fflush(stdout);
}

/* Each '(' is one more call from the same place. */
// NOLINTNEXTLINE(misc-no-recursion)
EXPORTED int parse_nested(const char* text, int is_outermost) {
    static int (*volatile const kSelf)(const char*, int) = parse_nested;
    const int depth = is_outermost || *text == '(' ? kSelf(text + !is_outermost, 0) + 1 : 0;
    printf("%d", depth);
    fflush(stdout);
    return depth;
}

static jmp_buf on_error;

EXPORTED void parse_or_jump(const char* text) {
    parse_text(text);
    longjmp(on_error, 1);
}

EXPORTED int parse_file(const char* path) {
    char data[64];
    FILE* file = fopen(path, "r");
    return file != NULL ? parse_bytes(42, data, fread(data, 1, sizeof data, file)) + 1 : 0;
}

EXPORTED void say_goodbye(void) {
    puts("goodbye");
}

EXPORTED void never_called(void) {
    puts("surprise");
}

static char document[4096];
static size_t document_size;

static void* parse_aside(void* unused) {
    parse_bytes(42, document, document_size);
    return unused;
}

static void import(const char* how, const char* path) {
    if (strcmp(how, "file") == 0) {
        parse_file(path);
        return;
    }
    FILE* file = fopen(path, "r");
    document_size = file != NULL ? fread(document, 1, sizeof document - 1, file) : 0;
    if (document_size == 0 || document[0] == '!') exit(4);
    if (strcmp(how, "text") == 0) {
        parse_text(document);
    } else if (strcmp(how, "nested") == 0) {
        parse_nested(document, 1);
    } else if (strcmp(how, "twice") == 0) {
        parse_text(document);
        parse_text("again");
    } else if (strcmp(how, "jump") == 0) {
        if (setjmp(on_error) == 0) parse_or_jump(document);
    } else if (strcmp(how, "child") == 0) {
        while (fork() != 0) pause();
        parse_bytes(42, document, document_size);
    } else if (strcmp(how, "thread") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, parse_aside, NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(how, "library") == 0) {
        int (*parse)(int, const char*, size_t) = NULL;
        *(void**)&parse = dlsym(dlopen("libimporter_plug_in.so", RTLD_NOW), "parse_bytes");
        parse(42, document, document_size);
    } else {
        parse_bytes(42, document, document_size);
    }
}

int main(int argc, char** argv) {
    char answer[16] = "";
    if (argc != 3 || fgets(answer, sizeof answer, stdin) == NULL || strcmp(answer, "yes\n") != 0)
        return 3;
    import(argv[1], argv[2]);
    puts("imported");
    fflush(stdout);
    say_goodbye();
    return 7;
}
#endif
