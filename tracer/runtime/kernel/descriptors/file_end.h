#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// Answers the reads of a private file that is at its end, without asking Linux. A decoder that
/// pads a short input, as libjpeg does, makes thousands of those in one run. Plain data.
class FileEnd {
public:
    /// Before each call of the process. Any that could move or lengthen a file ends the answers.
    void note_call(const Call& call);
    /// Whether this `read` would give nothing.
    [[nodiscard]] bool is_met_by(const Call& call) const;
    void note_result(const Call& call, long result);

private:
    int fd_ = -1;
    /// How many reads in a row have given nothing.
    unsigned reads_ = 0;
    bool is_private_ = false;
};

}  // namespace branchfuzz::runtime
