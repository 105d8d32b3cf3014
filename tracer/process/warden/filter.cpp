#include "tracer/process/warden/filter.h"

namespace branchfuzz::warden {

Filter::Filter() : context_(seccomp_init(SCMP_ACT_ALLOW), seccomp_release) {
    seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
    // Otherwise some kernels turn off a kind of speculation, which slows the target.
    seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_SSB, 1);
}

void Filter::add(std::uint32_t action, long call, std::initializer_list<scmp_arg_cmp> conditions) {
    is_whole_ = is_whole_ && seccomp_rule_add_array(context_.get(), action, static_cast<int>(call),
                                                    conditions.size(), conditions.begin()) == 0;
}

bool Filter::install() {
    return is_whole_ && seccomp_load(context_.get()) == 0;
}

}  // namespace branchfuzz::warden
