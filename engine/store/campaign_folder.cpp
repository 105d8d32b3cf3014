#include "engine/store/campaign_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

Descriptor lock_instance(const fs::path& instance) {
    std::error_code error;
    fs::create_directories(instance, error);
    Descriptor folder(open(instance.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!folder) {
        throw Error(
            "cannot create the output folder {}: {}.\nGive -o a folder that you can write to.",
            shown(instance), error ? error.message() : errno_text());
    }
    if (flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw Error("another fuzzer is writing to {}.\nStop it, or give -o another folder.",
                    shown(instance));
    }
    // Nothing is written to a campaign whose format is unknown.
    if (fs::exists(instance / kCampaignRecordName, error)) read_campaign_record(instance);
    return folder;
}

Shelf open_shelf(const fs::path& instance, const std::string& name) {
    return {instance / name, instance / (".staging-" + name)};
}

}  // namespace

CampaignFolder::CampaignFolder(const fs::path& root, CampaignRecord record)
    : path_(root / "default"),
      record_(std::move(record)),
      lock_(lock_instance(path_)),
      queue_(open_shelf(path_, "queue")),
      crashes_(open_shelf(path_, "crashes")),
      hangs_(open_shelf(path_, "hangs")),
      unconfirmed_(open_shelf(path_, "unconfirmed")),
      plot_(open_for_writing(path_ / "plot_data", O_APPEND)) {
    constexpr std::size_t kLargestStats = 1 << 20;
    if (fs::exists(path_ / "fuzzer_stats")) {
        earlier_totals_ =
            parse_stats_totals(as_text(read_file(path_ / "fuzzer_stats", kLargestStats)));
    }
    if (lseek(plot_.get(), 0, SEEK_END) == 0) {
        write_all(plot_.get(), as_bytes(plot_header()), path_ / "plot_data");
    }

    if (!fs::exists(path_ / kCampaignRecordName)) record_target();
    // Later versions of afl-whatsup find an instance by this file.
    write("fuzzer_setup", "# The target of this campaign is in campaign.json.\n");
}

void CampaignFolder::record_target() {
    std::string command;
    for (const std::string& argument : record_.command) command += printable(argument) + '\n';
    write_by_rename(path_ / kCampaignRecordName, as_bytes(format_campaign_record(record_)),
                    path_ / ".staging-target");
    write_by_rename(path_ / "cmdline", as_bytes(command), path_ / ".staging-target");
}

void CampaignFolder::write_record(const CrashRecord& record, const ModuleSet& modules,
                                  const fs::path& finding) {
    const fs::path path = record_path_of(finding);
    const fs::path staging = path_ / ".staging-record";
    const Descriptor file = open_for_writing(staging, O_TRUNC);
    write_crash_record(record, modules,
                       [&](ByteView bytes) { write_all(file.get(), bytes, path); });
    std::error_code error;
    fs::create_directories(path.parent_path(), error);
    if (!error) fs::rename(staging, path, error);
    if (error)
        throw Error("cannot write {}: {}.\nCheck the campaign's folder.", shown(path),
                    error.message());
}

void CampaignFolder::write_stats(const Stats& stats) {
    write("fuzzer_stats", format_fuzzer_stats(stats));
    write_all(plot_.get(), as_bytes(format_plot_row(stats)), path_ / "plot_data");
}

void CampaignFolder::write(std::string_view name, std::string_view text) {
    write_by_rename(path_ / name, as_bytes(text), path_ / ".staging");
}

fs::path record_path_of(const fs::path& finding) {
    const fs::path shelf = fs::absolute(finding).lexically_normal().parent_path();
    return (finding.parent_path() / "..").lexically_normal() / "records" /
           fmt::format("{}-{}.record", shelf.filename().native(),
                       note_in_name(finding.filename().native(), "id").value_or(""));
}

}  // namespace branchfuzz
