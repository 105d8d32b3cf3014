/// The status screen of a running campaign, as text. terminal.h puts it on a terminal.
#pragma once

#include <string>
#include <vector>

#include "engine/status/campaign_status.h"

namespace branchfuzz {

struct ScreenFormat {
    bool operator==(const ScreenFormat&) const = default;

    std::size_t columns = 80;
    std::size_t rows = 24;
    bool colour = false;
    bool unicode = false;
};

/// No more lines than there are rows, and each narrower than the screen. `messages` are the latest
/// of the log, oldest first.
std::vector<std::string> draw_screen(const InstanceStatus& status,
                                     const std::vector<std::string>& messages,
                                     const ScreenFormat& format);

}  // namespace branchfuzz
