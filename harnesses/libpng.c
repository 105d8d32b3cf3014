// Decodes a PNG file with libpng.
#include <png.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { kLargestSide = 1024 };

struct Reader {
    const uint8_t* data;
    size_t size;
    png_bytep row;
};

static void read_bytes(png_structp png, png_bytep to, size_t count) {
    struct Reader* reader = png_get_io_ptr(png);
    if (count > reader->size) png_error(png, "cut short");
    memcpy(to, reader->data, count);
    reader->data += count;
    reader->size -= count;
}

static void fail(png_structp png, png_const_charp message) {
    (void)message;
    png_longjmp(png, 1);
}

static void ignore(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void decode(png_structp png, png_infop info, struct Reader* reader) {
    if (setjmp(png_jmpbuf(png)) != 0) return;
    png_set_read_fn(png, reader, read_bytes);
    png_set_user_limits(png, kLargestSide, kLargestSide);
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    reader->row = malloc(png_get_rowbytes(png, info));
    for (size_t left = (size_t)passes * png_get_image_height(png, info); left > 0; --left)
        png_read_row(png, reader->row, NULL);
    png_read_end(png, info);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    struct Reader reader = {data, size, NULL};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, fail, ignore);
    png_infop info = png_create_info_struct(png);
    decode(png, info, &reader);
    free(reader.row);
    png_destroy_read_struct(&png, &info, NULL);
    return 0;
}
