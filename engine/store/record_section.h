/// A crash record is a row of sections, each compressed and checked by itself.
#pragma once

#include <cstdint>

#include "engine/store/spool.h"
#include "tracer/base/error.h"

namespace branchfuzz {

/// What is wrong with a record's bytes. The text is a clause, such as "a checksum is wrong".
class DamagedRecord : public Error {
public:
    using Error::Error;
};

struct SectionHeader {
    /// A reader passes over the kinds that it does not know.
    enum class Kind : std::uint32_t { summary = 1, input = 2, code = 3, trace = 4 };

    Kind kind = Kind::summary;
    /// For `code`, the module's number; for `trace`, how many branches it holds.
    std::uint32_t number = 0;
    std::uint32_t size = 0;
    std::uint32_t stored_size = 0;
    /// Of the stored bytes, seeded with that of the four fields above.
    std::uint64_t checksum = 0;
};

struct Section {
    [[nodiscard]] std::uint64_t end() const { return offset + sizeof header + header.stored_size; }

    std::uint64_t offset = 0;
    SectionHeader header;
};

/// A header and its stored bytes.
Bytes pack_section(SectionHeader::Kind kind, std::uint32_t number, ByteView content);

// Both throw DamagedRecord.
Section section_at(const Spool& spool, std::uint64_t offset);
Bytes unpack_section(const Spool& spool, const Section& section, std::size_t largest);

}  // namespace branchfuzz
