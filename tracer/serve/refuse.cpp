#include "tracer/serve/refuse.h"

#include <cstring>

namespace branchfuzz::serve {

void refuse(abi::Channel& channel, std::initializer_list<std::string_view> message) {
    if (channel.refusal.empty()) {
        for (const std::string_view part : message) channel.refusal.append(part);
        channel.control.refused = true;
    }
    abi::ring(channel.control.doorbell);
    for (;;) abi::sys(SYS_exit_group, 125);
}

std::string_view error_text(long result) {
    const char* text = strerrordesc_np(static_cast<int>(-result));
    return text != nullptr ? text : "unknown error";
}

}  // namespace branchfuzz::serve
