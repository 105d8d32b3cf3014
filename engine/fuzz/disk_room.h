#pragma once

#include <thread>

#include "engine/fuzz/progress.h"
#include "tracer/base/files.h"

namespace branchfuzz {

/// Calls `write` until the disk has room for what it writes. A campaign thus pauses on a full disk,
/// and holds no more than the finds in hand. Throws DiskFull if the campaign ends first.
template <typename Write>
auto with_room(Progress& progress, Write write) {
    for (;;) {
        try {
            return write();
        } catch (const DiskFull&) {
            if (progress.is_over()) throw;
        }
        ++progress.waiting_for_room;
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
        --progress.waiting_for_room;
    }
}

}  // namespace branchfuzz
