/// The seam between file formats and all that names or recovers code. A format supplies a parser
/// for `CodeImage::parse`, and a ModuleFile for `ModuleFile::open`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tracer/image/module_set.h"

namespace branchfuzz {

class ElfFile;
struct PdbTable;

/// Where a system keeps separate debug files.
constexpr const char* kDebugRoot = "/usr/lib/debug";

/// A function's name.
struct Symbol {
    /// Demangled, and for a stub with `@plt` after it.
    [[nodiscard]] std::string display_name() const;

    std::uint32_t offset = 0;
    /// 0 if the file does not say.
    std::uint32_t size = 0;
    /// As the linker has it, or as the source does if it is from a PDB. The ModuleFile owns the
    /// text.
    std::string_view name;
    /// A stub, such as a PLT entry, which leads to the imported function of this name.
    bool is_stub = false;
    /// Other modules can call it.
    bool is_global = false;
};

/// What a module's file holds besides its code. Offsets are those of its CodeImage. A part that is
/// broken reads as absent, and nothing throws.
class ModuleFile {
public:
    /// A word that the loader fills in.
    struct Slot {
        /// The symbol that it is bound to, if any.
        std::string_view symbol;
        /// Where it points, if that is in this module.
        std::optional<std::uint32_t> target;
    };

    /// Code that the unwinding table gives to a function which starts elsewhere.
    struct Part {
        CodeRange code;
        std::uint32_t function = 0;
    };

    /// Where the code is. No list need be in order, and any may be empty.
    struct Layout {
        /// Sections that hold code and, as far as is known, no data.
        std::vector<CodeRange> code;
        /// Those of them that hold only stubs.
        std::vector<CodeRange> stubs;
        /// From the unwinding table: .eh_frame or .pdata.
        std::vector<CodeRange> functions;
        /// The parts of those that do not lie next to the rest.
        std::vector<Part> parts;
        /// Other functions that the file's headers point to, such as the entry point.
        std::vector<std::uint32_t> entries;
    };

    /// Null if the module has no file, or if that is now another build. `module` must outlive it.
    /// Separate debug files are looked for below `debug_root` too.
    static std::unique_ptr<ModuleFile> open(const Module& module,
                                            const std::filesystem::path& debug_root);

    virtual ~ModuleFile() = default;

    /// In any order, and with repeats.
    [[nodiscard]] virtual std::vector<Symbol> symbols() const = 0;
    [[nodiscard]] virtual Layout layout() const = 0;
    /// By the offset of each.
    [[nodiscard]] virtual std::map<std::uint32_t, Slot> slots() const = 0;
    /// The loaded bytes from `offset` to the end of their segment; empty if there are none.
    [[nodiscard]] virtual ByteView data_at(std::uint32_t offset) const = 0;
    /// The file with the module's DWARF, which libdw reads only from ELF.
    [[nodiscard]] virtual const ElfFile* dwarf_file() const { return nullptr; }
    /// What the module's PDB holds.
    [[nodiscard]] virtual const PdbTable* pdb_table() const { return nullptr; }
    /// Windows ignores the case of a module's name, and loads it at a multiple of 64 KiB.
    [[nodiscard]] virtual bool is_for_windows() const { return false; }
};

/// The module in the file at `path`; nothing if that is of no known format. Throws an Error if it
/// is broken.
std::optional<Module> read_module(const std::filesystem::path& path);

}  // namespace branchfuzz
