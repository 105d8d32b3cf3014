#pragma once

#include <elf.h>

#include <array>
#include <span>

#include "tracer/runtime/machine/range.h"
#include "tracer/serve/file.h"

namespace branchfuzz::runtime {

/// Where an ELF file was mapped.
struct LoadedImage {
    Range extent;
    Address bias = 0;
    Address entry = 0;
    Address program_headers = 0;
    std::uint16_t program_header_count = 0;
    bool executable_stack = false;
};

/// An x86-64 ELF file that can be mapped as the kernel would map it. At most 64 program headers.
class ElfFile {
public:
    /// Returns 0 or the errno that execve would give.
    long open(const char* path);

    [[nodiscard]] const serve::File& file() const { return file_; }
    [[nodiscard]] bool is_32_bit() const { return header_.e_ident[EI_CLASS] == ELFCLASS32; }
    [[nodiscard]] bool is_position_independent() const { return header_.e_type == ET_DYN; }
    /// The path of its dynamic loader; empty for a static program.
    [[nodiscard]] abi::Path interpreter() const;

    /// The room that it needs at a multiple of 2 MiB; 0 if no such place will do.
    [[nodiscard]] std::uint64_t slot_size() const;
    /// At `slot`, which is such room, unless that is 0. Returns 0 or a negative errno.
    long load(LoadedImage& image, Address slot = 0) const;

private:
    [[nodiscard]] std::span<const Elf64_Phdr> segments() const {
        return {segments_.data(), header_.e_phnum};
    }
    struct Layout {
        /// Empty if the segments make no sense.
        Range span;
        std::uint64_t alignment;
    };
    [[nodiscard]] Layout layout() const;
    long reserve(LoadedImage& image, Address slot) const;
    [[nodiscard]] long map(const Elf64_Phdr& segment, Address bias) const;

    serve::File file_;
    Elf64_Ehdr header_{};
    std::array<Elf64_Phdr, 64> segments_{};
};

/// What execve finds at a path: an ELF program, perhaps behind `#!` lines, and its dynamic loader.
class Executable {
public:
    /// Refuses a 32-bit program, which the kernel would run and the translator cannot.
    Executable(abi::Channel& channel, const char* path);

    /// 0, or the errno that execve would give.
    [[nodiscard]] long error() const { return error_; }
    [[nodiscard]] const ElfFile& program() const { return program_; }
    /// What /proc/self/exe would be.
    [[nodiscard]] abi::Path real_path() const;
    /// Null for a static program.
    [[nodiscard]] const ElfFile* loader() const { return loader_.file() ? &loader_ : nullptr; }
    /// For a script: the arguments that replace the first one. They point into this object.
    [[nodiscard]] std::span<const char* const> script_arguments() const {
        return std::span(arguments_).subspan(first_argument_);
    }

private:
    static constexpr std::size_t kDeepestScript = 4;
    using Line = std::array<char, 256>;

    long open(abi::Channel& channel, const char* path);
    const char* read_script_line(const char* path, Line& line);

    ElfFile program_;
    ElfFile loader_;
    std::array<Line, kDeepestScript> lines_{};
    std::array<const char*, (2 * kDeepestScript) + 1> arguments_{};
    std::size_t first_argument_ = arguments_.size();
    long error_;
};

}  // namespace branchfuzz::runtime
