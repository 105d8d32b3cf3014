#pragma once

#include <string>

#include "tracer/abi/channel.h"
#include "tracer/image/elf_file.h"
#include "tracer/marks/function_place.h"

namespace branchfuzz {

/// Gives a target the marks of its modules, as it asks for them (abi/marks.h).
class ModuleMarker {
public:
    /// Their texts may be empty. The channel's settings say what else is to be marked.
    ModuleMarker(abi::Channel& channel, FunctionPlace function, FunctionPlace until,
                 std::vector<std::string> known_errors)
        : channel_(channel),
          function_(std::move(function)),
          until_(std::move(until)),
          known_errors_(std::move(known_errors)) {}

    /// Throws an Error if a place is in a module that is asked about, and is no good.
    void answer();

    /// Whether any module so far has had such a mark.
    [[nodiscard]] bool has_marked(abi::CodeMark::Kind kind) const {
        return (kinds_ >> static_cast<unsigned>(kind) & 1) != 0;
    }

    /// Why blocks of the heap are not checked, in words that continue "because". Empty if they are.
    [[nodiscard]] std::string heap_problem() const;

private:
    std::vector<abi::CodeMark> marks_of(const abi::ModuleRecord& module);
    void add_known_errors(const ElfFile& elf, const std::filesystem::path& path,
                          std::vector<abi::CodeMark>& marks) const;
    void add_places(const abi::ModuleRecord& module, std::vector<abi::CodeMark>& marks) const;

    abi::Channel& channel_;
    FunctionPlace function_;
    FunctionPlace until_;
    std::vector<std::string> known_errors_;
    std::size_t used_ = 0;
    unsigned kinds_ = 0;
    /// The file name of a module that has a malloc of its own.
    std::string other_malloc_;
};

}  // namespace branchfuzz
