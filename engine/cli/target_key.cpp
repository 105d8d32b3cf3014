#include "engine/cli/target_key.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "engine/coverage/cache/footprint.h"
#include "engine/store/stats.h"
#include "tracer/base/spawn.h"
#include "tracer/base/text.h"
#include "tracer/process/launch_plan.h"

namespace branchfuzz {
namespace {

/// What a target inherits from this process, and the files of branchfuzz itself.
std::string key_of_surroundings() {
    std::vector<std::uint64_t> facts{geteuid(), getegid()};
    std::vector<gid_t> groups(std::max(getgroups(0, nullptr), 0));
    getgroups(static_cast<int>(groups.size()), groups.data());
    facts.insert(facts.end(), groups.begin(), groups.end());
    const mode_t mask = umask(0);
    umask(mask);
    facts.push_back(mask);
    for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
        rlimit limit{};
        getrlimit(static_cast<__rlimit_resource>(resource), &limit);
        facts.insert(facts.end(), {limit.rlim_cur, limit.rlim_max});
    }
    // The boot stands for the kernel and the processor.
    facts.push_back(hash_of_file_state("/proc/sys/kernel/random/boot_id"));
    facts.push_back(hash_of_file_state(fs::read_symlink("/proc/self/exe")));
    const fs::path helpers = helper_path("branchfuzz-runtime").parent_path();
    for (const char* name :
         {"branchfuzz-runtime", "branchfuzz-warden", "branchfuzz-harness", "branchfuzz-guard.so"})
        facts.push_back(hash_of_file_state(helpers / name));
    return fmt::format("{} {}", host_name(), fmt::join(facts, " "));
}

}  // namespace

bool has_repeatable_runs(const Target& target) {
    const TargetSpec& spec = target.spec;
    const bool has_guest_kernel = !target.agent && (target.source == LocalSource::soft ||
                                                    target.source == LocalSource::soft_pt);
    const bool is_contained = spec.sandbox && !spec.allow_network && spec.writable_paths.empty();
    // In a persistent process, a run also depends on those before it.
    const bool repeats =
        spec.repeatable && spec.threading == Threading::turns && spec.mode != Mode::persistent;
    return has_guest_kernel && is_contained && repeats && spec.stdout_file.empty() &&
           spec.stderr_file.empty();
}

std::string key_of_target(const Target& target, std::size_t largest_input) {
    static const std::string kSurroundings = key_of_surroundings();
    const TargetSpec& spec = target.spec;
    return fmt::format("{}\n{}\n{} {} {} {}", kSurroundings,
                       shell_words(target.record.target_options), largest_input,
                       hash_of_launch(spec, largest_input), name_of(target.source),
                       spec.snapshot_refusal);
}

}  // namespace branchfuzz
