#pragma once

#include <map>
#include <vector>

#include "engine/crash/runtime_code.h"
#include "engine/store/crash_record.h"
#include "tracer/base/dense_index.h"
#include "tracer/image/symbols.h"

namespace branchfuzz {

/// What the code and its symbols tell about a location. It remembers its answers, so it is cheap to
/// ask for each branch, and is for one thread.
class CodeGuide {
public:
    /// What a function of the C++ library does with exceptions.
    enum class ExceptionRole : std::uint8_t {
        none,
        /// It throws, or goes on unwinding.
        throws,
        rethrows_pointer,
        begins_catch,
        ends_catch,
    };

    struct Facts {
        /// The start of the function around it; the location itself if that is not known.
        Location function;
        /// The unwinding table has a function start here, or it is a stub.
        bool starts_function = false;
        /// Code that only jumps on through an import table, as a PLT entry does.
        bool is_stub = false;
        /// A conditional branch on the stack protector's canary.
        bool checks_canary = false;
        /// That of the function that starts here, or that a branch here reaches as an import.
        ExceptionRole role = ExceptionRole::none;
    };

    CodeGuide(const ModuleSet& modules, const Symbolizer& symbolizer)
        : modules_(modules), symbolizer_(symbolizer) {}

    [[nodiscard]] const ModuleSet& modules() const { return modules_; }
    /// `location` must not be outside.
    [[nodiscard]] const CodeImage& image_of(Location location) const {
        return modules_.at(location.module).image;
    }

    /// Names to use where the module's file is not at hand.
    void adopt(const std::map<Location, PlaceName>& names) {
        recorded_.insert(names.begin(), names.end());
    }

    Facts facts_of(Location location);
    RuntimeCode& runtime() { return runtime_; }
    [[nodiscard]] const Symbols& symbols_of(Location location) const {
        return symbolizer_.of(location.module);
    }
    PlaceName name_of(Location location);
    /// The name of the function that a call leads to, without `@plt`; empty if it has none.
    std::string callee_of(const StackFrame& frame);
    /// Where a word that the loader fills in points, if that is in the same module.
    std::optional<std::uint32_t> target_of_slot(Location slot);

private:
    Facts find_facts(Location location);
    bool is_unlisted(Location location);
    std::string import_at(Location site);
    const ModuleFile::Slot* slot_at(Location slot);
    ExceptionRole role_at(Location location, bool starts_function);

    const ModuleSet& modules_;
    const Symbolizer& symbolizer_;
    RuntimeCode runtime_{modules_, symbolizer_};
    DenseIndex<Location> known_;
    std::vector<Facts> facts_;
    std::map<Location, PlaceName> recorded_;
    /// By module, the functions of its unwinding table, in order.
    std::map<ModuleId, std::vector<CodeRange>> functions_;
    /// By module, the words that the loader fills in.
    std::map<ModuleId, std::map<std::uint32_t, ModuleFile::Slot>> slots_;
};

/// The start of the function around `location`, or the location itself if that is not known.
Location function_of(const ModuleSet& modules, Location location);

}  // namespace branchfuzz
