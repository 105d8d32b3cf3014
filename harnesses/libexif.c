// Reads Exif data with libexif, and formats each entry.
#include <libexif/exif-data.h>
#include <stddef.h>
#include <stdint.h>

static void format_entry(ExifEntry* entry, void* user) {
    char text[256];
    exif_entry_get_value(entry, text, sizeof text);
    (void)user;
}

static void format_content(ExifContent* content, void* user) {
    exif_content_foreach_entry(content, format_entry, user);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    ExifData* const exif = exif_data_new_from_data(data, size);
    if (exif == NULL) return 0;
    exif_data_foreach_content(exif, format_content, NULL);
    exif_data_unref(exif);
    return 0;
}
