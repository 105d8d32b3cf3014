#include "tracer/runtime/kernel/snapshot/attributes.h"

#include <sys/prctl.h>

#include <bit>

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/attribute_calls.h"

namespace branchfuzz::runtime {

void Attributes::capture() {
    read_link("/proc/thread-self/cwd", folder_);
    umask_ = sys(SYS_umask, 0);
    sys(SYS_umask, umask_);
    for (std::size_t i = 0; i < limits_.size(); ++i) sys(SYS_getrlimit, i, &limits_[i]);
}

void Attributes::note(const Call& call) {
    if (call.number == SYS_chdir || call.number == SYS_fchdir) {
        has_moved_ = true;
    } else if (call.number == SYS_umask || call.number == SYS_prctl) {
        has_set_others_ = true;
    } else if (const auto resource = static_cast<unsigned>(process::resource_in(call));
               resource < limits_.size()) {
        changed_limits_ |= 1U << resource;
    }
}

bool Attributes::restore(Kernel& kernel) {
    if (std::exchange(has_set_others_, false)) {
        sys(SYS_umask, umask_);
        sys(SYS_prctl, PR_SET_CHILD_SUBREAPER, kernel.facts().is_reaper);
    }
    for (; changed_limits_ != 0; changed_limits_ &= changed_limits_ - 1) {
        const int resource = std::countr_zero(changed_limits_);
        if (sys(SYS_setrlimit, resource, &limits_[resource]) != 0) return false;
    }
    return true;
}

void Attributes::return_to_folder(bool may_be_new) {
    if (std::exchange(has_moved_, false) || may_be_new) sys(SYS_chdir, folder_.c_str());
}

}  // namespace branchfuzz::runtime
