#include "tracer/model/kinds.h"

#include <algorithm>
#include <array>

namespace branchfuzz {
namespace {

// Each in the order of its enumeration.
constexpr std::array kTracerNames{"soft", "soft-pt", "pt", "bts", "step", "hooks", "native"};
constexpr std::array kModeNames{"auto", "exec", "fork", "snapshot", "persistent"};

template <typename Kind>
std::optional<Kind> find_among(const auto& names, std::string_view name) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) return std::nullopt;
    return static_cast<Kind>(found - names.begin());
}

}  // namespace

const char* name_of(TracerKind kind) {
    return kTracerNames.at(static_cast<std::size_t>(kind));
}

const char* name_of(Mode mode) {
    return kModeNames.at(static_cast<std::size_t>(mode));
}

std::optional<TracerKind> find_tracer_kind(std::string_view name) {
    return find_among<TracerKind>(kTracerNames, name);
}

std::optional<Mode> find_mode(std::string_view name) {
    return find_among<Mode>(kModeNames, name);
}

}  // namespace branchfuzz
