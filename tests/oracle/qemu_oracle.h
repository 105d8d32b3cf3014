#pragma once

#include "tests/support/tracing.h"

namespace branchfuzz::testing {

struct OracleRun {
    int status = 0;
    EdgeMap edges;
    /// Those of the covered modules, in order: `FROM TO KIND`, and each instruction's location.
    Words branches;
    Words instructions;
};

/// What a run did, from QEMU's list of the instructions executed and objdump's reading of them.
/// None of branchfuzz's own decoding is used. The input is standard input.
OracleRun run_under_qemu(Words command, std::string_view input);

}  // namespace branchfuzz::testing
