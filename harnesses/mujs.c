// Runs JavaScript with MuJS.
#include <mujs.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static void ignore(js_State* state, const char* message) {
    (void)state, (void)message;
}

static void print(js_State* state) {
    for (int i = 1; i < js_gettop(state); ++i) js_tostring(state, i);
    js_pushundefined(state);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    char* const script = strndup((const char*)data, size);
    js_State* const state = js_newstate(NULL, NULL, 0);
    js_setreport(state, ignore);
    js_newcfunction(state, print, "print", 0);
    js_setglobal(state, "print");
    js_dostring(state, script);
    js_freestate(state);
    free(script);
    return 0;
}
