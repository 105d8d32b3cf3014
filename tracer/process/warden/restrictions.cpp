#include "tracer/process/warden/restrictions.h"

#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <span>

#include "tracer/base/descriptor.h"
#include "tracer/serve/file.h"

namespace branchfuzz::warden {
namespace {

using abi::sys;

// Newer than Debian 12's headers.
constexpr std::uint64_t kAccessTruncate = 1U << 14;
constexpr std::uint64_t kScopeSignal = 1U << 1;
struct RulesetAttributes {
    std::uint64_t files;
    std::uint64_t network;
    std::uint64_t scoped;
};

constexpr std::uint64_t kFileWrites = LANDLOCK_ACCESS_FS_WRITE_FILE | kAccessTruncate;
constexpr std::uint64_t kFolderWrites =
    LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_CHAR |
    LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
    LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK | LANDLOCK_ACCESS_FS_MAKE_SYM |
    LANDLOCK_ACCESS_FS_REFER;

void apply_landlock(std::vector<std::string> writable, abi::Containment& granted) {
    const long version =
        sys(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1) return;
    RulesetAttributes attributes{kFileWrites | kFolderWrites, 0, version >= 6 ? kScopeSignal : 0};
    if (version < 2) attributes.files &= ~LANDLOCK_ACCESS_FS_REFER;
    if (version < 3) attributes.files &= ~kAccessTruncate;
    const Descriptor rules(
        static_cast<int>(sys(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));

    writable.insert(writable.end(),
                    {"/dev/null", "/dev/zero", "/dev/full", "/proc/self/fd/1", "/proc/self/fd/2"});
    for (const std::string& path : writable) {
        const serve::File place(path.c_str(), O_PATH);
        const bool is_folder = S_ISDIR(place.status().st_mode);
        const landlock_path_beneath_attr rule{
            attributes.files & (is_folder ? kFileWrites | kFolderWrites : kFileWrites), place.fd()};
        sys(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    }
    if (sys(SYS_landlock_restrict_self, rules.get(), 0) != 0) return;
    granted.files = true;
    granted.signals = granted.signals || attributes.scoped != 0;
}

/// Lets no socket be made but a Unix one.
bool forbid_network_sockets() {
    std::array<sock_filter, 9> program{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 6),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_UNIX, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    return install_filter(program);
}

/// Root's target keeps its access to files, and loses its power over the machine.
void drop_capabilities() {
    constexpr std::array kKept{CAP_CHOWN,  CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH,   CAP_FOWNER,
                               CAP_SETGID, CAP_SETUID,       CAP_CHECKPOINT_RESTORE};
    constexpr int kMostCapabilities = 64;
    for (int capability = 0; capability < kMostCapabilities; ++capability) {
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

bool install_filter(std::span<sock_filter> program) {
    const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
    return sys(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1) == 0 &&
           sys(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) == 0;
}

void hide_tracer() {
    std::array<sock_filter, 8> program{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PTRACE_TRACEME, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    install_filter(program);
}

void restrict_process(const std::vector<std::string>& writable, bool allow_network,
                      abi::Containment& granted) {
    if (granted.own_process_ids) keep_right_to_choose_ids();
    drop_capabilities();
    sys(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    apply_landlock(writable, granted);
    if (!allow_network && !granted.network) granted.network = forbid_network_sockets();
}

}  // namespace branchfuzz::warden
