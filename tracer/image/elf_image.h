#pragma once

#include <string>

#include "tracer/image/code_image.h"

namespace branchfuzz {

/// An x86 ELF program or library, as the kernel sees it.
struct ElfProgram {
    CodeImage image;
    /// The dynamic loader that it asks for, if any.
    std::string interpreter;
    bool has_entry_point = false;
};

/// Throws as `CodeImage::parse` does.
/// Limits: 1,024 program headers, and segments that end within 4 GiB of the base.
ElfProgram parse_elf(ByteView file);

/// Such a file cannot be a target, but a recording may hold it. Throws as `parse_elf` does.
bool is_32_bit_elf(ByteView file);

}  // namespace branchfuzz
