/// Names for the code of a module. They come from a target, so print them with `printable`.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tracer/image/module_set.h"

namespace branchfuzz {

class ElfFile;
class DebugInfo;

/// A C++ name as it is in the source. Any other name, and one over 4,096 bytes, stays as it is.
std::string demangle(std::string_view name);

struct Symbol {
    /// Demangled, and for a PLT entry with `@plt` after it.
    [[nodiscard]] std::string display_name() const;

    std::uint32_t offset = 0;
    /// 0 if the file does not say.
    std::uint32_t size = 0;
    /// As the linker has it.
    std::string_view name;
    /// A PLT entry, which leads to the function of this name.
    bool is_stub = false;
    /// Other modules can call it.
    bool is_global = false;
};

struct SourceLine {
    std::string_view file;
    std::uint32_t line = 0;
};

/// The functions of one module, from .symtab, .dynsym, the PLT and a separate debug file, which is
/// found by build id or by .gnu_debuglink. What is missing or broken gives no names, and never an
/// error. So does a module that has no file, or whose file is now another build. Thread-safe.
class Symbols {
public:
    explicit Symbols(const Module& module,
                     const std::filesystem::path& debug_root = "/usr/lib/debug");
    ~Symbols();

    /// In order of offset. Of several names for one place, the best comes first.
    [[nodiscard]] const std::vector<Symbol>& functions() const { return functions_; }
    /// The function that holds `offset`; null if none is known to.
    [[nodiscard]] const Symbol* function_at(std::uint32_t offset) const;
    /// Such as `xmlParseChunk+0x1c` or `memcpy@plt`; empty if no function is known there.
    [[nodiscard]] std::string describe(std::uint32_t offset) const;
    [[nodiscard]] std::optional<SourceLine> line_at(std::uint32_t offset) const;

    /// The module's file; null if it has none.
    [[nodiscard]] const ElfFile* file() const { return file_.get(); }
    /// The DWARF, which is read on first use. It is empty if there is none.
    [[nodiscard]] const DebugInfo& debug_info() const;

private:
    void read_tables(const ElfFile& file);
    void read_stubs();

    const ElfImage& image_;
    std::unique_ptr<ElfFile> file_;
    std::unique_ptr<ElfFile> debug_file_;
    std::vector<Symbol> functions_;
    mutable std::once_flag debug_info_read_;
    mutable std::unique_ptr<DebugInfo> debug_info_;
};

/// The symbols of all modules, each read on first use. Thread-safe.
class Symbolizer {
public:
    explicit Symbolizer(const ModuleSet& modules) : modules_(modules) {}

    [[nodiscard]] const Symbols& of(ModuleId module) const;
    /// As those of Symbols; `outside` has neither a name nor a line.
    [[nodiscard]] std::string describe(Location location) const;
    [[nodiscard]] std::optional<SourceLine> line_at(Location location) const;

private:
    const ModuleSet& modules_;
    mutable std::mutex mutex_;
    mutable std::map<ModuleId, Symbols> symbols_;
};

}  // namespace branchfuzz
