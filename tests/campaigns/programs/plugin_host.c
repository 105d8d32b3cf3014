// Loads a plug-in only for an input that starts with a p.
#include <dlfcn.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    if (getchar() != 'p') return 0;
    void* library = dlopen("libplugin_one.so", RTLD_NOW);
    return library == NULL ? 9 : ((int (*)(void))dlsym(library, "plugin"))();
}
