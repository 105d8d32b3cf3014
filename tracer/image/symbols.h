/// Names for the code of a module. They come from a target, so print them with `printable`.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tracer/image/module_file.h"

namespace branchfuzz {

class DebugInfo;

/// A C++ name as it is in the source. Any other name, and one over 4,096 bytes, stays as it is.
std::string demangle(std::string_view name);

struct SourceLine {
    std::string_view file;
    std::uint32_t line = 0;
};

/// The functions of one module. What is missing or broken gives no names, and never an error. So
/// does a module that has no file, or whose file is now another build. Thread-safe.
class Symbols {
public:
    explicit Symbols(const Module& module, const std::filesystem::path& debug_root = kDebugRoot);
    ~Symbols();

    /// In order of offset. Of several names for one place, the best comes first.
    [[nodiscard]] const std::vector<Symbol>& functions() const { return functions_; }
    /// The function that holds `offset`; null if none is known to.
    [[nodiscard]] const Symbol* function_at(std::uint32_t offset) const;
    /// Such as `xmlParseChunk+0x1c` or `memcpy@plt`; empty if no function is known there.
    [[nodiscard]] std::string describe(std::uint32_t offset) const;
    [[nodiscard]] std::optional<SourceLine> line_at(std::uint32_t offset) const;

    /// The module's file; null if it has none.
    [[nodiscard]] const ModuleFile* file() const { return file_.get(); }
    /// The lines and inlined functions, which are read on first use. There may be none.
    [[nodiscard]] const DebugInfo& debug_info() const;

private:
    const CodeImage& image_;
    std::unique_ptr<ModuleFile> file_;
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
