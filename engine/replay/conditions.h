/// What a finding was made under, as every report states it.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/store/crash_record.h"

namespace branchfuzz {

/// A label and its text, which is safe to print. One with no label continues the one before.
struct Row {
    std::string label;
    std::string text;
};

/// The command, its folder, options and variables, and how it gets the input. None for a recording.
std::vector<Row> condition_rows(const TargetRecord& target);
nlohmann::ordered_json conditions_json(const TargetRecord& target);

/// A script for Bash that writes the record's input and gives it to the program, without
/// branchfuzz. Its comments say what it cannot do.
std::string reproduction_script(const CrashRecord& record);

}  // namespace branchfuzz
