// runs: 60000
#include "tests/puzzles/summed_records.h"

static uint32_t sum_of(const uint8_t* bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; ++i) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (-(crc & 1) & 0xedb88320);
    }
    return ~crc;
}
