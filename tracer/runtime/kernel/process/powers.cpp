#include "tracer/runtime/kernel/process/powers.h"

#include <linux/capability.h>
#include <sys/prctl.h>

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::process {
namespace {

/// The low half of each set, and then the high half.
using Halves = std::array<__user_cap_data_struct, 2>;

struct Capabilities {
    static Capabilities of(const Halves& halves) {
        const auto join = [&](__u32 __user_cap_data_struct::* set) {
            return std::uint64_t{halves[1].*set} << 32 | halves[0].*set;
        };
        return {join(&__user_cap_data_struct::effective), join(&__user_cap_data_struct::permitted),
                join(&__user_cap_data_struct::inheritable)};
    }
    [[nodiscard]] Halves halves() const {
        const auto half = [&](int shift) {
            return __user_cap_data_struct{static_cast<__u32>(effective >> shift),
                                          static_cast<__u32>(permitted >> shift),
                                          static_cast<__u32>(inheritable >> shift)};
        };
        return {half(0), half(32)};
    }

    static Capabilities own() {
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        Halves halves{};
        sys(SYS_capget, &header, halves.data());
        return of(halves);
    }
    long install() const {  // NOLINT(modernize-use-nodiscard)
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        return sys(SYS_capset, &header, halves().data());
    }

    std::uint64_t effective;
    std::uint64_t permitted;
    std::uint64_t inheritable;
};

bool has_root_id() {
    std::array<uid_t, 3> ids{};
    sys(SYS_getresuid, ids.data(), &ids[1], &ids[2]);
    return std::ranges::count(ids, 0) != 0;
}

/// The bytes of the sets in the call's version. Nothing unless it is a sound call about the guest.
std::optional<std::size_t> size_of_own_sets(const Call& call) {
    __user_cap_header_struct header{};
    if (!read_guest(call.args[0], header) || call.args[1] == 0 ||
        (header.pid != 0 && call.kernel.scheduler().find(header.pid) == nullptr))
        return std::nullopt;
    if (header.version == _LINUX_CAPABILITY_VERSION_1) return sizeof(Halves) / 2;
    const bool is_known = header.version == _LINUX_CAPABILITY_VERSION_2 ||
                          header.version == _LINUX_CAPABILITY_VERSION_3;
    return is_known ? std::optional(sizeof(Halves)) : std::nullopt;
}

long pass_with_host_id(Call& call) {
    __user_cap_header_struct header{};
    const Address given = call.args[0];
    if (!read_guest(given, header) || header.pid <= 0) return pass(call);
    header.pid = call.kernel.run().processes.to_host(header.pid);
    call.args[0] = abi::to_word(&header);
    const long result = pass(call);
    // Linux answers an unknown version with its own.
    write_guest(given, header.version);
    return result;
}

}  // namespace

long change_user(Call& call) {
    const bool was_root = has_root_id();
    const long keeps = sys(SYS_prctl, PR_GET_KEEPCAPS);
    sys(SYS_prctl, PR_SET_KEEPCAPS, 1);
    const long result = pass(call);
    sys(SYS_prctl, PR_SET_KEEPCAPS, keeps);
    // Or the runtime's own files under /proc would be root's.
    sys(SYS_prctl, PR_SET_DUMPABLE, 1);

    ProcessFacts& facts = call.kernel.facts();
    Capabilities now = Capabilities::own();
    if (was_root && !has_root_id() && keeps == 0) facts.hidden_powers = now.permitted;
    if ((now.effective & facts.hidden_powers) != 0) {
        now.effective &= ~facts.hidden_powers;
        now.install();
    }
    facts.has_dropped_powers = now.effective != now.permitted;
    return result;
}

long capget(Call& call) {
    const std::optional<std::size_t> size = size_of_own_sets(call);
    if (!size) return pass_with_host_id(call);
    Capabilities shown = Capabilities::own();
    shown.permitted &= ~call.kernel.facts().hidden_powers;
    return write_guest(call.args[1], shown.halves().data(), *size) ? 0 : -EFAULT;
}

long capset(Call& call) {
    const std::optional<std::size_t> size = size_of_own_sets(call);
    if (!size) return pass_with_host_id(call);
    Halves halves{};
    if (!read_guest(call.args[1], halves.data(), *size)) return -EFAULT;
    ProcessFacts& facts = call.kernel.facts();
    const Capabilities old = Capabilities::own();
    const std::uint64_t allowed = old.permitted & ~facts.hidden_powers;
    const Capabilities wanted = Capabilities::of(halves);
    if ((wanted.permitted & ~allowed) != 0 || (wanted.effective & ~wanted.permitted) != 0 ||
        (wanted.inheritable & facts.hidden_powers & ~old.inheritable) != 0)
        return -EPERM;
    const long result = Capabilities{wanted.effective, old.permitted, wanted.inheritable}.install();
    if (result != 0) return result;
    facts.hidden_powers = old.permitted & ~wanted.permitted;
    facts.has_dropped_powers = wanted.effective != old.permitted;
    return 0;
}

void Powers::take_back(Kernel& kernel) {
    if (guests_ || !kernel.facts().has_dropped_powers) return;
    Capabilities all = Capabilities::own();
    guests_ = std::exchange(all.effective, all.permitted);
    all.install();
}

void Powers::give_up() {
    if (!guests_) return;
    Capabilities fewer = Capabilities::own();
    fewer.effective = *guests_;
    fewer.install();
    guests_.reset();
}

}  // namespace branchfuzz::runtime::process
