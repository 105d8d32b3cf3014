/// In branchfuzz-mutator: the interfaces that a library may have.
#pragma once

#include <filesystem>
#include <functional>

#include "engine/mutate/library/protocol.h"

namespace branchfuzz::mutator_protocol {

/// Answers all calls, `load_*` first.
using Adapter = std::function<Message(Message&)>;

/// AFL++'s `afl_custom_*`. `folder` is an empty one for the inputs that the library is told of.
Adapter adapt_afl(void* library, const std::filesystem::path& folder);

/// LLVMFuzzerCustomMutator and LLVMFuzzerCustomCrossOver.
Adapter adapt_libfuzzer(void* library, char* path);

inline Message refusal_for(std::string_view cause) {
    return {Call::refusal, 0, {Bytes(cause.begin(), cause.end())}};
}

}  // namespace branchfuzz::mutator_protocol
