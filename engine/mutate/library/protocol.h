/// Between the engine and branchfuzz-mutator, over a stream socket that is its descriptor 3. The
/// engine calls, and the helper answers each call once.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/base/bytes.h"

namespace branchfuzz::mutator_protocol {

constexpr int kSocket = 3;
/// Of one message's parts, unless it has only one.
constexpr std::size_t kMostBytes = 16 << 20;
constexpr std::size_t kMostInputs = 1024;
/// A description may follow each input.
constexpr std::size_t kMostParts = 2 * kMostInputs;

enum class Call : std::uint32_t {
    /// The number is a seed. The answer's is of Abilities.
    load_afl,
    load_libfuzzer,
    /// The parts are a parent and its donors. The number says how many mutants are wanted. If the
    /// library `can_describe`, each mutant of the answer is followed by its description.
    fuzz,
    /// For a library that `wants_finds`, whose answers have one mutant until there is none. A part
    /// is the last one, which has become a find.
    fuzz_on,
    /// These two answer with as many parts as a second allows, changed. An empty one is not to be
    /// run.
    havoc,
    post_process,
    /// The number says how many runs there have been.
    post_run,
    /// With the input. The answer has the first candidate, if there is one.
    start_trim,
    /// The number says whether the last candidate was taken.
    go_on_trimming,
    end,

    // Answers.
    done,
    /// The part says why the library is of no use.
    refusal,
};

enum Abilities : std::uint8_t {
    can_fuzz = 1,
    can_only_cross = 2,
    can_havoc = 4,
    can_post_process = 8,
    can_post_run = 16,
    can_trim = 32,
    can_describe = 64,
    wants_finds = 128,
};

struct Message {
    Call call = Call::done;
    std::uint32_t number = 0;
    std::vector<Bytes> parts{};
    /// The campaign's most for an input.
    std::uint32_t largest = 0;
};

bool send_message(int socket, const Message& message);
/// Nothing if the other side has ended, is late, or sends a part over `largest` or too many.
std::optional<Message> receive_message(int socket, std::size_t largest);

}  // namespace branchfuzz::mutator_protocol
