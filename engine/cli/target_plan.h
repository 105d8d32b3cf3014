/// What is typed, joined with what a campaign or a crash record has recorded.
#pragma once

#include "engine/cli/target_settings.h"
#include "engine/store/recorded_target.h"

namespace branchfuzz {

/// Where to look for a recorded target, and when it applies. It always does if no program is named.
struct Recall {
    /// The named programs that get the recorded options.
    enum class For : std::uint8_t {
        none,
        /// Those with the recorded file name, and another path or content.
        new_build,
        /// Those with the recorded file name.
        same_name,
        /// A finding means nothing without the options that it was found under.
        any,
    };

    /// A crash record, or a path in a campaign.
    fs::path place;
    For programs = For::none;
    /// The verb's own rights in a record that have not been typed.
    std::function<Words(const CampaignRecord&)> other_rights = [](const CampaignRecord&) {
        return Words{};
    };
};

struct TargetPlan {
    TargetSettings settings;
    /// Without `target_options` and `instance`.
    TargetRecord record;
    bool is_recalled = false;
    /// The recorded rights that it goes without.
    Words withheld{};
    /// A stranger has chosen some of what runs.
    bool must_contain = false;
};

/// Throws an Error if there is no program, or if rights must be typed again.
TargetPlan plan_target(const TargetSettings& typed, Words command, const Recall& recall);

/// Of a Linux target. Throws an Error if PATH has none.
fs::path program_of(const TargetPlan& plan);

/// Format 1 found its crashes with blocks that end right at their guard, and some need that.
void keep_guard_alignment(const TargetRecord& earlier, std::vector<std::string>& environment);

/// Without its folders. An agent's is in lower case.
std::string program_name(const std::string& program, bool is_remote);
std::string program_name(const TargetRecord& record);

}  // namespace branchfuzz
