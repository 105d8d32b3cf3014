#include "tracer/process/warden/restrictions.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "tracer/base/descriptor.h"
#include "tracer/process/warden/gatekeeper.h"
#include "tracer/serve/file.h"

namespace branchfuzz::warden {
namespace {

using abi::sys;

// Newer than Debian 12's headers.
constexpr std::uint64_t kAccessTruncate = 1U << 14;
constexpr std::uint64_t kAccessSocket = 1U << 16;
constexpr std::uint64_t kScopeAbstractSocket = 1U << 0;
constexpr std::uint64_t kScopeSignal = 1U << 1;
constexpr long kLandlockWithScopes = 6;
constexpr long kLandlockWithSockets = 9;
struct RulesetAttributes {
    std::uint64_t files;
    std::uint64_t network;
    std::uint64_t scoped;
};

constexpr std::uint64_t kFileRights =
    LANDLOCK_ACCESS_FS_WRITE_FILE | kAccessTruncate | kAccessSocket;
constexpr std::uint64_t kFolderWrites =
    LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM |
    LANDLOCK_ACCESS_FS_REFER;

/// Returns the version of Landlock that is in force, or 0.
long apply_landlock(std::vector<std::string> writable, bool closes_network,
                    const abi::Containment& granted) {
    const long version =
        sys(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1) return 0;
    RulesetAttributes attributes{kFileRights | kFolderWrites, 0,
                                 kScopeSignal | kScopeAbstractSocket};
    if (version < 2) attributes.files &= ~LANDLOCK_ACCESS_FS_REFER;
    if (version < 3) attributes.files &= ~kAccessTruncate;
    if (version < kLandlockWithScopes) attributes.scoped = 0;
    if (version < kLandlockWithSockets || !closes_network) attributes.files &= ~kAccessSocket;
    if (!closes_network) attributes.scoped &= ~kScopeAbstractSocket;
    const Descriptor rules(
        static_cast<int>(sys(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));

    const auto allow = [&](const std::string& path, std::uint64_t rights) {
        const serve::File place(path.c_str(), O_PATH);
        if (!S_ISDIR(place.status().st_mode)) rights &= kFileRights;
        const landlock_path_beneath_attr rule{rights, place.fd()};
        sys(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    };
    writable.insert(writable.end(),
                    {"/dev/null", "/dev/zero", "/dev/full", "/proc/self/fd/1", "/proc/self/fd/2"});
    // The target has a session of its own, so /dev/tty is not the user's terminal.
    if (granted.own_terminals)
        writable.insert(writable.end(), {"/dev/ptmx", "/dev/pts", "/dev/tty"});
    for (const std::string& path : writable) allow(path, attributes.files);
    // The user's sockets are mounted in there too. Those that the target makes need no rule.
    if (granted.own_tmp) allow("/tmp", attributes.files & ~kAccessSocket);
    return sys(SYS_landlock_restrict_self, rules.get(), 0) == 0 ? version : 0;
}

/// Lets no socket be made but a Unix one.
bool forbid_network_sockets() {
    Filter filter;
    filter.add(SCMP_ACT_ERRNO(EACCES), SYS_io_uring_setup);
    filter.add(SCMP_ACT_ERRNO(EACCES), SYS_socket, {is_not(0, AF_UNIX)});
    return filter.install();
}

/// Root's target keeps its access to files, and loses its power over the machine.
void drop_capabilities(const abi::Containment& granted) {
    constexpr std::array kKept{CAP_CHOWN,  CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH,   CAP_FOWNER,
                               CAP_SETGID, CAP_SETUID,       CAP_CHECKPOINT_RESTORE};
    constexpr int kMostCapabilities = 64;
    for (int capability = 0; capability < kMostCapabilities; ++capability) {
        // A server must be able to end a run that has become another user.
        if (capability == CAP_KILL && granted.own_process_ids) continue;
        if (std::ranges::count(kKept, capability) == 0) sys(SYS_prctl, PR_CAPBSET_DROP, capability);
    }
}

/// Lets a fork server, which is behind an execve, choose its runs' ids in the namespace.
void keep_right_to_choose_ids() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> sets{};
    sys(SYS_capget, &header, sets.data());
    sets[CAP_TO_INDEX(CAP_CHECKPOINT_RESTORE)].inheritable |= CAP_TO_MASK(CAP_CHECKPOINT_RESTORE);
    sys(SYS_capset, &header, sets.data());
    sys(SYS_prctl, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_CHECKPOINT_RESTORE);
}

}  // namespace

void restrict_process(abi::Channel& channel, int channel_id,
                      const std::vector<std::string>& writable, int gatekeeper) {
    abi::Containment& granted = channel.control.containment;
    const bool closes_network = !channel.launch.allow_network;
    if (granted.own_process_ids) keep_right_to_choose_ids();
    drop_capabilities(granted);
    sys(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);

    const long landlock = apply_landlock(writable, closes_network, granted);
    const Gates gates{.sockets = closes_network && landlock < kLandlockWithSockets,
                      .attributes = landlock > 0 && !granted.files};
    const bool has_gates = install_gates(gates, channel_id, gatekeeper);
    granted.files = granted.files || landlock > 0;
    granted.signals = granted.signals || landlock >= kLandlockWithScopes;
    granted.network = closes_network && (has_gates || !gates.sockets) &&
                      (granted.own_network || forbid_network_sockets());
}

}  // namespace branchfuzz::warden
