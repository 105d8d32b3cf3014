// Parses XML with Expat, with namespaces.
#include <expat.h>
#include <stdint.h>

static void on_start(void* user, const char* name, const char** attributes) {
    (void)user, (void)name, (void)attributes;
}

static void on_text(void* user, const char* text, int size) {
    (void)user, (void)text, (void)size;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    XML_Parser parser = XML_ParserCreateNS(NULL, '!');
    XML_SetHashSalt(parser, 1);
    XML_SetStartElementHandler(parser, on_start);
    XML_SetCharacterDataHandler(parser, on_text);
    XML_Parse(parser, (const char*)data, (int)size, XML_TRUE);
    XML_ParserFree(parser);
    return 0;
}
