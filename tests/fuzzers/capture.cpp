#include "engine/capture/capture.h"

#include "tests/fuzzers/fuzzer.h"

namespace branchfuzz::testing {

std::vector<Bytes> fuzzing_seeds() {
    return {read_file(BRANCHFUZZ_SOURCE_DIR "/corpus/notes/session.pcap")};
}

void read_fuzzed(ByteView input) {
    capture::read_conversations(as_file(input), {.port = 2100});
}

}  // namespace branchfuzz::testing
