#include "tracer/runtime/kernel/descriptors/file_end.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/snapshot/saved_files.h"

namespace branchfuzz::runtime {

void FileEnd::note_call(const Call& call) {
    if (fd_ < 0 || (call.number == SYS_read && call.fd() == fd_)) return;
    if (call.number != SYS_write ||
        call.kernel.descriptors().peek(call.fd()).kind != Descriptor::Kind::null)
        *this = {};
}

bool FileEnd::is_met_by(const Call& call) const {
    // Linux refuses a buffer that is not in the process's half, even if it has nothing to put
    // there.
    constexpr Address kUserEnd = (Address{1} << 47) - abi::kPageSize;
    return is_private_ && call.number == SYS_read && call.fd() == fd_ && call.args[2] < kUserEnd &&
           call.args[1] < kUserEnd - call.args[2] && !call.kernel.run().processes.has_others() &&
           !call.kernel.scheduler().has_real_threads();
}

void FileEnd::note_result(const Call& call, long result) {
    // To find out whose file it is takes as long as several reads.
    constexpr unsigned kReadsBeforeLook = 8;
    if (call.number != SYS_read || call.args[2] == 0 || result != 0 ||
        call.kernel.run().processes.has_others()) {
        *this = {};
        return;
    }
    fd_ = call.fd();
    if (++reads_ == kReadsBeforeLook) {
        is_private_ = call.kernel.descriptors().examine(fd_).kind == Descriptor::Kind::file &&
                      is_private_file(call.kernel.channel(), fd_);
    }
}

}  // namespace branchfuzz::runtime
