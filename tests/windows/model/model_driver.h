/// What the test-only driver adds to the real one's requests.
#pragma once

#include "tracer/abi/bts_driver.h"

namespace branchfuzz::testing {

constexpr const wchar_t* kModelDevice = L"\\\\.\\BranchfuzzModel";

/// 64-bit words → nothing: a CPU, and then the two ends of each branch that it is to take. It fails
/// once the model has a violation.
constexpr std::uint32_t kExecuteRequest = abi::bts::request_code(0x900);

}  // namespace branchfuzz::testing
