#include "engine/store/own_targets.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "engine/store/stats.h"
#include "tracer/base/hash.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// A home folder may be shared by many machines.
std::string this_machine() {
    const fs::path id = "/etc/machine-id";
    const Bytes text = access(id.c_str(), R_OK) == 0 ? read_file(id, 32) : Bytes{};
    return text.empty() ? host_name() : plain_word(as_text(text));
}

/// Without what a campaign learns as it runs, which grants nothing.
std::string entry_for(const CampaignRecord& record) {
    return fmt::format(
        "user {} of {}\n{}", geteuid(), this_machine(),
        format_campaign_record({record.target, record.dictionaries, record.foreign_folders,
                                record.grammars, record.mutators}));
}

/// It outlasts a rename, and no copy has it.
std::string stamp_of_folder(const fs::path& folder) {
    struct statx status{};
    statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &status);
    return fmt::format("inode {} of {}.{:09}\n", status.stx_ino, status.stx_btime.tv_sec,
                       status.stx_btime.tv_nsec);
}

fs::path path_of_entry(const std::string& entry) {
    const fs::path state = user_folder("XDG_STATE_HOME", ".local/state");
    return state.empty()
               ? state
               : state / "own-targets" / fmt::format("{:016x}", hash_bytes(as_bytes(entry)));
}

}  // namespace

void remember_as_own(const CampaignRecord& record) {
    for (const std::string& entry : {entry_for(record), entry_for({record.target})}) {
        const fs::path path = path_of_entry(entry);
        if (path.empty()) return;
        try {
            make_folders(path.parent_path());
            // A value of --env is in it.
            chmod(path.parent_path().c_str(), S_IRWXU);
            write_by_rename(path, as_bytes(entry + stamp_of_folder(record.target.instance)),
                            fmt::format("{}.{}", path.native(), getpid()));
        } catch (const Error&) {
            return;
        }
    }
}

bool is_remembered_as_own(const CampaignRecord& record, const fs::path& moved_to) {
    const std::string entry = entry_for(record);
    const fs::path path = path_of_entry(entry);
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || !is_users_own(path)) return false;
    const std::string expected = moved_to.empty() ? entry : entry + stamp_of_folder(moved_to);
    return as_text(read_file(path, expected.size())) == expected;
}

}  // namespace branchfuzz
