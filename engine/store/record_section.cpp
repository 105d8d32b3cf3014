#include "engine/store/record_section.h"

#include <zstd.h>

#include <cstring>
#include <memory>

#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

std::uint64_t checksum_of(const SectionHeader& header, ByteView stored) {
    return XXH3_64bits_withSeed(stored.data(), stored.size(),
                                XXH3_64bits(&header, offsetof(SectionHeader, checksum)));
}

}  // namespace

Bytes pack_section(SectionHeader::Kind kind, std::uint32_t number, ByteView content) {
    constexpr int kLevel = 3;
    thread_local const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(
        ZSTD_createCCtx(), ZSTD_freeCCtx);
    SectionHeader header{kind, number, static_cast<std::uint32_t>(content.size())};
    Bytes packed(sizeof header + ZSTD_compressBound(content.size()));
    const std::size_t stored_size =
        ZSTD_compressCCtx(context.get(), &packed[sizeof header], packed.size() - sizeof header,
                          content.data(), content.size(), kLevel);
    if (ZSTD_isError(stored_size) != 0)
        throw Error("cannot compress: {}.\nFree some memory.", ZSTD_getErrorName(stored_size));
    packed.resize(sizeof header + stored_size);
    header.stored_size = static_cast<std::uint32_t>(stored_size);
    header.checksum = checksum_of(header, ByteView(packed).subspan(sizeof header));
    std::memcpy(packed.data(), &header, sizeof header);
    return packed;
}

Section section_at(const Spool& spool, std::uint64_t offset) {
    Section section{offset};
    const Bytes bytes = spool.read(offset, sizeof section.header);
    if (bytes.size() == sizeof section.header)
        std::memcpy(&section.header, bytes.data(), bytes.size());
    if (section.end() > spool.size())
        throw DamagedRecord("the section at byte {} runs past the end", offset);
    return section;
}

Bytes unpack_section(const Spool& spool, const Section& section, std::size_t largest) {
    const SectionHeader& header = section.header;
    if (header.size > largest || header.stored_size > ZSTD_compressBound(largest))
        throw DamagedRecord("the section at byte {} is over its limit", section.offset);
    const Bytes stored = spool.read(section.offset + sizeof header, header.stored_size);
    if (checksum_of(header, stored) != header.checksum)
        throw DamagedRecord("the section at byte {} fails its checksum", section.offset);
    if (ZSTD_getFrameContentSize(stored.data(), stored.size()) == header.size) {
        Bytes content(header.size);
        if (ZSTD_decompress(content.data(), content.size(), stored.data(), stored.size()) ==
            content.size()) {
            return content;
        }
    }
    throw DamagedRecord("the section at byte {} does not decompress", section.offset);
}

}  // namespace branchfuzz
