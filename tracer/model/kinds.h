/// The tracers and the modes, and the names that options and stored files give them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace branchfuzz {

enum class TracerKind : std::uint8_t { soft, soft_pt, pt, bts, step, hooks, native };

enum class Mode : std::uint8_t { automatic, exec, fork, snapshot, persistent };

/// Whether the program runs under the translator.
constexpr bool is_translated(TracerKind kind) {
    return kind == TracerKind::soft || kind == TracerKind::soft_pt;
}

const char* name_of(TracerKind kind);
const char* name_of(Mode mode);

std::optional<TracerKind> find_tracer_kind(std::string_view name);
std::optional<Mode> find_mode(std::string_view name);

}  // namespace branchfuzz
