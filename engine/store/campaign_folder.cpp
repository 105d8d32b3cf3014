#include "engine/store/campaign_folder.h"

#include "engine/store/own_targets.h"
#include "tracer/base/hash.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// afl-fuzz's secondary instances read only the queues that have this file beside them.
constexpr std::string_view kMainMarker = "is_main_node";

/// Nothing is written to a campaign whose format is unknown.
fs::path checked(fs::path instance) {
    std::error_code error;
    if (fs::is_regular_file(instance / kCampaignRecordName, error) &&
        !is_torn_campaign_record(instance))
        read_campaign_record(instance);
    read_group_index(instance);
    return instance;
}

Shelf open_shelf(const fs::path& instance, const std::string& name) {
    return {instance / name, instance / (".staging-" + name)};
}

}  // namespace

CampaignFolder::CampaignFolder(const fs::path& root, const InstanceName& name,
                               CampaignRecord record)
    : path_(checked(root / name.text)),
      record_(std::move(record)),
      lock_(path_),
      queue_(open_shelf(path_, "queue")),
      crashes_(open_shelf(path_, "crashes")),
      hangs_(open_shelf(path_, "hangs")),
      memory_errors_(open_shelf(path_, std::string(kMemoryErrorsFolder))),
      variants_(open_shelf(path_, std::string(kVariantsFolder))),
      unconfirmed_(open_shelf(path_, "unconfirmed")),
      earlier_totals_(read_fuzzer_stats(path_).totals),
      plot_(path_) {
    recover_totals();
    const fs::path recorded = path_ / kCampaignRecordName;
    if (fs::exists(recorded) && is_torn_campaign_record(path_)) {
        fs::rename(recorded, recorded.native() + ".torn");
        warn(shown(recorded) + " is not whole; it is kept as .torn, and written anew");
    }
    if (record_.builds.empty()) recover_builds();
    if (!fs::exists(recorded)) record_target(record_.builds);
    for (const fs::path& folder : {path_, root, root / ".."}) flush_folder(folder);
    // Later versions of afl-whatsup find an instance by this file.
    write(path_ / "fuzzer_setup", "# The target of this campaign is in campaign.json.\n");
    fs::remove(path_ / kMainMarker);
    if (name.is_main) write(path_ / kMainMarker, "");
}

CampaignFolder::~CampaignFolder() {
    std::error_code ignored;
    fs::remove(path_ / kMainMarker, ignored);
}

/// fuzzer_stats is some seconds old after a kill, and may be lost with the machine.
void CampaignFolder::recover_totals() {
    read_history(path_).bring_up_to_date(earlier_totals_);
    for (const Shelf* shelf : {&queue_, &crashes_, &hangs_, &memory_errors_, &unconfirmed_}) {
        if (!shelf->earlier().empty())
            earlier_totals_.catch_up_with(shelf->earlier().back().file.path);
    }
}

/// A campaign of format 1 names its builds only in its crash records.
void CampaignFolder::recover_builds() {
    if (crashes_.earlier().empty()) return;
    const fs::path path = record_path_of(crashes_.earlier().back().file.path);
    try {
        ModuleSet modules;
        const CrashRecord crash =
            read_crash_record(Spool::of_file(path), path, modules, as_recorded);
        for (const ModuleId id : crash.trace.numbers.ids())
            record_.builds[modules.at(id).name] = modules.at(id).image.identity();
    } catch (const Error&) {
        return;
    }
}

std::uint64_t CampaignFolder::hash_of_target() const {
    const CampaignRecord essence{
        .target = {{}, record_.target.target_options, record_.target.command},
        .builds = record_.builds};
    return hash_bytes(as_bytes(format_campaign_record(essence)));
}

void CampaignFolder::record_target(Builds builds) {
    record_.builds = std::move(builds);
    remember_as_own(record_);
    std::string command;
    for (const std::string& argument : record_.target.command)
        command += printable(argument) + '\n';
    write_by_rename(path_ / "cmdline", as_bytes(command), path_ / ".staging-target");
    write_by_rename(path_ / kCampaignRecordName, as_bytes(format_campaign_record(record_)),
                    path_ / ".staging-target", Outlives::machine);
}

void CampaignFolder::write_record(const CrashRecord& record, const ModuleSet& modules,
                                  const fs::path& finding) {
    const fs::path path = record_path_of(finding);
    const auto fill = [&](int fd) {
        write_crash_record(record, modules, [&](ByteView bytes) { write_all(fd, bytes, path); });
    };
    make_folders(path.parent_path());
    write_by_rename(path, fill, path_ / ".staging-record", Outlives::machine);
}

void CampaignFolder::write_group_index(const GroupIndex& index) const {
    write_by_rename(path_ / kGroupIndexName, as_bytes(format_group_index(index)),
                    path_ / ".staging-record");
}

void CampaignFolder::write_stats(const Stats& stats) {
    write(path_ / "fuzzer_stats", format_fuzzer_stats(stats));
}

void CampaignFolder::write_tokens(std::string_view dictionary) {
    write(tokens_path(), dictionary);
}

void CampaignFolder::write_postponed(ByteView inputs) {
    if (inputs.empty()) {
        fs::remove(postponed_path());
    } else {
        write(postponed_path(), as_text(inputs));
    }
}

void CampaignFolder::write(const fs::path& path, std::string_view text) const {
    write_by_rename(path, as_bytes(text), path_ / ".staging");
}

std::optional<Verdict> recorded_verdict(const fs::path& finding) {
    const fs::path path = record_path_of(finding);
    try {
        ModuleSet modules;
        return read_crash_record(Spool::of_file(path), path, modules, as_recorded).verdict;
    } catch (const Error&) {
        return std::nullopt;
    }
}

fs::path record_path_of(const fs::path& finding) {
    return (finding.parent_path() / "..").lexically_normal() / "records" /
           (index_name_of(finding) + ".record");
}

}  // namespace branchfuzz
