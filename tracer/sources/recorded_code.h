#pragma once

#include <map>
#include <string>
#include <vector>

#include "tracer/decode/perf/recording_index.h"
#include "tracer/sources/recording.h"

namespace branchfuzz {

/// Finds the code that a recording names, and that the user gives with `--image`.
class RecordedCode {
public:
    /// Throws an Error if an image cannot be read, or a `--module` pattern selects nothing.
    RecordedCode(const RecordingSpec& spec, const perf::RecordingIndex& index, ModuleSet& modules);

    /// Reads the epoch's files if need be. Valid until the next call.
    const CodeLayout& layout_of(const perf::AddressSpaces::Epoch& epoch);
    /// Which file a module stands for and why it has no code, or its name if it has.
    [[nodiscard]] std::string explain(ModuleId module) const;

private:
    void add_image(const RecordingSpec::Image& image);
    [[nodiscard]] bool is_covered(const std::string& name) const;
    ModuleId module_of(ModuleId file_number);
    ModuleId load(const perf::RecordingIndex::File& file);
    [[nodiscard]] std::vector<fs::path> places_of(const perf::RecordingIndex::File& file) const;

    const RecordingSpec& spec_;
    const perf::RecordingIndex& index_;
    ModuleSet& modules_;
    CodeLayout images_;
    std::map<ModuleId, ModuleId> module_of_file_;
    std::map<ModuleId, std::string> problems_;
    std::map<perf::AddressSpaces::Epoch, CodeLayout> layouts_;
};

}  // namespace branchfuzz
