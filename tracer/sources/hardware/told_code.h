#pragma once

#include <map>

#include "tracer/abi/channel.h"
#include "tracer/decode/code_layout.h"
#include "tracer/sources/channel_modules.h"
#include "tracer/sources/hardware/filter_plan.h"

namespace branchfuzz {

/// The code of the native CPU's processes, as its chains of abi::CodeChange tell it.
class ToldCode {
public:
    /// `filters` hears of all covered code.
    ToldCode(const abi::Channel& channel, ChannelModules& modules, FilterPlan& filters)
        : channel_(channel), modules_(modules), filters_(filters) {}

    /// Valid until the next call.
    const CodeLayout& layout_after(std::uint32_t change);
    /// The numbers above `change` are about to be used again.
    void forget_after(std::uint32_t change) {
        known_.erase(known_.upper_bound(change), known_.end());
    }

private:
    const abi::Channel& channel_;
    ChannelModules& modules_;
    FilterPlan& filters_;
    std::map<std::uint32_t, CodeLayout> known_;
};

}  // namespace branchfuzz
