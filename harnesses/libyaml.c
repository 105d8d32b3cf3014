// Loads each YAML document with libyaml, and writes it again.
#include <stdint.h>
#include <yaml.h>

static int discard(void* user, unsigned char* bytes,
                   size_t size) {  // NOLINT(*-non-const-parameter)
    (void)user, (void)bytes, (void)size;
    return 1;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, data, size);
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, discard, NULL);
    yaml_emitter_open(&emitter);
    for (yaml_document_t document; yaml_parser_load(&parser, &document);) {
        const int is_last = yaml_document_get_root_node(&document) == NULL;
        // This deletes the document, also when it fails.
        if (!yaml_emitter_dump(&emitter, &document) || is_last) break;
    }
    yaml_emitter_delete(&emitter);
    yaml_parser_delete(&parser);
    return 0;
}
