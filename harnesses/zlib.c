// Inflates a zlib or gzip stream.
#define ZLIB_CONST
#include <stdint.h>
#include <zlib.h>

enum { kEitherHeader = 32, kMostOutput = 1 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    z_stream stream = {.next_in = data, .avail_in = (uInt)size};
    if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK) return 0;
    uint8_t output[4096];
    do {
        stream.next_out = output;
        stream.avail_out = sizeof output;
    } while (inflate(&stream, Z_NO_FLUSH) == Z_OK && stream.total_out < kMostOutput);
    inflateEnd(&stream);
    return 0;
}
