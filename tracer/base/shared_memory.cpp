#include "tracer/base/shared_memory.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "tracer/base/error.h"

namespace branchfuzz {

SharedMemory::SharedMemory(std::size_t size)
    : id_(shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600)),
      data_(id_ < 0 ? MAP_FAILED : shmat(id_, nullptr, 0)) {
    const int error = errno;
    // Linux lets others attach to a removed segment for as long as it has a user.
    if (id_ >= 0) shmctl(id_, IPC_RMID, nullptr);
    if (data_ == MAP_FAILED) {
        throw Error(
            "cannot create {} MB of shared memory: {}.\nCheck the limits that `ipcs -lm` shows, or "
            "use fewer workers (-j).",
            size >> 20, errno_text(error));
    }
}

SharedMemory::~SharedMemory() {
    shmdt(data_);
}

}  // namespace branchfuzz
