// counts: 222 444
#include <dlfcn.h>

#include "tests/behaviours/behaviour.h"

static int call_plugin(const char* name, void** address) {
    void* library = dlopen(name, RTLD_NOW);
    CHECK(library != NULL);
    *address = dlsym(library, "plugin");
    const int result = ((int (*)(void))*address)();
    dlclose(library);
    return result;
}

int main(void) {
    for (int i = 0; i < 2; ++i) {
        void* first = NULL;
        void* second = NULL;
        CHECK(call_plugin("libplugin_one.so", &first) == 1);
        CHECK(call_plugin("libplugin_two.so", &second) == 2 && first == second);
    }
    return 0;
}
