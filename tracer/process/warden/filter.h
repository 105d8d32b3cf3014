#pragma once

#include <seccomp.h>

#include <cstdint>
#include <initializer_list>
#include <memory>

namespace branchfuzz::warden {

/// A seccomp filter that allows whatever it has no rule for.
class Filter {
public:
    Filter();

    /// `action` is a SCMP_ACT, for the calls of this number that meet all `conditions`.
    void add(std::uint32_t action, long call, std::initializer_list<scmp_arg_cmp> conditions = {});
    /// Binds this process and all that it starts. False if the kernel refuses.
    bool install();
    /// After `install`: where the calls with SCMP_ACT_NOTIFY arrive.
    [[nodiscard]] int listener() const { return seccomp_notify_fd(context_.get()); }

private:
    std::unique_ptr<void, void (*)(scmp_filter_ctx)> context_;
    bool is_whole_ = true;
};

/// The condition that the argument at `index`, an int, is `value`.
constexpr scmp_arg_cmp int_is(unsigned index, std::uint32_t value) {
    return {index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value};
}

constexpr scmp_arg_cmp is_not(unsigned index, std::uint64_t value) {
    return {index, SCMP_CMP_NE, value, 0};
}

}  // namespace branchfuzz::warden
