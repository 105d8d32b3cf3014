#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// The offsets from `start` up to `end`.
struct CodeRange {
    [[nodiscard]] bool contains(std::uint32_t offset) const {
        return offset >= start && offset < end;
    }
    auto operator<=>(const CodeRange&) const = default;

    std::uint32_t start = 0;
    std::uint32_t end = 0;
};

/// The code of an x86 ELF program or library. Offsets count from its lowest loaded page.
class ElfImage {
public:
    struct Segment {
        std::uint32_t offset;
        Bytes code;
        std::uint64_t file_offset = 0;
    };

    /// Throws an Error whose text continues a sentence about the file, such as "is cut short".
    /// Limits: 1,024 program headers, and segments that end within 4 GiB of the base.
    static ElfImage parse(ByteView file);

    /// Such a file cannot be a target, but a recording may hold it. Throws as `parse` does.
    static bool is_32_bit(ByteView file);

    /// Raw code whose first byte is at offset 0.
    static ElfImage of_code(Bytes code);

    /// An image that was stored by the accessors of these names.
    static ElfImage of_parts(std::string identity, std::uint64_t link_address,
                             std::vector<Segment> segments,
                             std::vector<std::uint32_t> function_starts);

    /// The build id in hexadecimal, else a hash of the content.
    [[nodiscard]] const std::string& identity() const { return identity_; }
    /// The dynamic loader that it asks for, if any.
    [[nodiscard]] const std::string& interpreter() const { return interpreter_; }
    [[nodiscard]] bool has_entry_point() const { return has_entry_point_; }
    /// The address that the linker gave its lowest page: 0 if it can be loaded anywhere.
    [[nodiscard]] std::uint64_t link_address() const { return link_address_; }

    /// The code from `offset` to the end of its segment; empty if there is none.
    [[nodiscard]] ByteView code_at(std::uint32_t offset) const;
    /// The start of the function around `offset`, as the unwinding table has it.
    [[nodiscard]] std::optional<std::uint32_t> function_start(std::uint32_t offset) const;

    [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
    [[nodiscard]] const std::vector<std::uint32_t>& function_starts() const {
        return function_starts_;
    }

private:
    void read_function_table(ByteView table, std::uint64_t table_offset);

    std::string identity_;
    std::string interpreter_;
    bool has_entry_point_ = false;
    std::uint64_t link_address_ = 0;

    std::vector<Segment> segments_;
    std::vector<std::uint32_t> function_starts_;
};

}  // namespace branchfuzz
