// Steady work in a system library, on the bytes of standard input: `library_loop inflate|xml
// ROUNDS`.
#include <libxml/parser.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static unsigned char input[1 << 20];
static unsigned char output[4 << 20];

static int inflate_once(size_t size) {
    uLongf room = sizeof output;
    return uncompress(output, &room, input, size) == Z_OK;
}

static int parse_once(size_t size) {
    xmlDoc* document = xmlReadMemory((const char*)input, (int)size, NULL, NULL, XML_PARSE_NONET);
    xmlFreeDoc(document);
    return document != NULL;
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const size_t size = fread(input, 1, sizeof input, stdin);
    for (long round = strtol(argv[2], NULL, 10); round > 0; --round) {
        if (!(strcmp(argv[1], "inflate") == 0 ? inflate_once(size) : parse_once(size))) return 1;
    }
    return 0;
}
