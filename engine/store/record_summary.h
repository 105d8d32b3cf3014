/// A record's summary: all but its input, code and trace, as JSON.
#pragma once

#include <functional>

#include "engine/store/crash_record.h"

namespace branchfuzz {

struct ModuleEntry {
    std::string name;
    fs::path path;
    std::string identity;
    std::uint64_t link_address = 0;
};

/// Adds to `numbers` the modules that the summary mentions.
std::string format_summary(const CrashRecord& record, const ModuleSet& modules,
                           ModuleNumbers& numbers);

/// `pieces` become the record's trace. `add_module` is called for each covered module, in the order
/// of their numbers. Throws DamagedRecord.
CrashRecord parse_summary(std::string_view text, std::vector<Section> pieces,
                          const std::function<ModuleId(const ModuleEntry&)>& add_module);

/// A crash alone, as a summary has it. Parsing throws DamagedRecord.
std::string format_crash(const Crash& crash, ModuleNumbers& numbers);
Crash parse_crash(std::string_view text, const ModuleNumbers& numbers);

}  // namespace branchfuzz
