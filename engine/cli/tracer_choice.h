#pragma once

#include <string>

#include "engine/cli/target.h"
#include "engine/store/input_files.h"

namespace branchfuzz {

/// The tracer that --tracer names. Throws an Error if there is none, or if it cannot work here.
LocalSource tracer_named(const std::string& name);

/// A few of the inputs, to try a target on. It is one byte if none will do.
std::vector<Bytes> samples_of(std::span<const InputFile> files);

/// What makes `auto` take `pt`, where that works: a refusal by the translator, or also a trial in
/// which it gives the translator's edges and more runs a second.
enum class TakesPt : std::uint8_t { if_refused, if_faster };

/// Makes the choice of `auto`, if it is open, and says which tracer it takes and why.
void choose_tracer(Target& target, std::span<const Bytes> samples, TakesPt when);

/// Takes the choice that a campaign has made, if it is open and that tracer works here.
void keep_tracer(Target& target, const CampaignRecord& campaign);

}  // namespace branchfuzz
