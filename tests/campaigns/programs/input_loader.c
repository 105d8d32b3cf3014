// Loads its input as a plug-in, and exits with what that returns.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char** argv) {
    void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    return library == NULL ? 9 : ((int (*)(void))dlsym(library, "plugin"))();
}
