#pragma once

#include "engine/cli/arguments.h"

namespace branchfuzz {

constexpr int kExitDone = 0;
constexpr int kExitFoundCrash = 1;
constexpr int kExitTooLittleCovered = 1;
constexpr int kExitError = 2;

/// The most that -G can be.
constexpr std::size_t kLargestInput = 1U << 30;

// Each returns the exit status, or throws an Error.
int fuzz_verb(const Arguments& arguments);
int replay_verb(const Arguments& arguments);
int debug_verb(const Arguments& arguments);
int triage_verb(const Arguments& arguments);
int tmin_verb(const Arguments& arguments);
int cov_verb(const Arguments& arguments);
int cmin_verb(const Arguments& arguments);
int status_verb(const Arguments& arguments);
int doctor_verb(const Arguments& arguments);

}  // namespace branchfuzz
