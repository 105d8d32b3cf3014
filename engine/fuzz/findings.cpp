#include "engine/fuzz/findings.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "engine/fuzz/disk_room.h"
#include "tracer/base/hash.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// For a finding that the campaign's own disk has had no room for, up to the end.
void rescue(ByteView input) {
    std::error_code ignored;
    for (const fs::path& folder : {fs::temp_directory_path(ignored), fs::path("/dev/shm")}) {
        std::string path = folder / "branchfuzz-finding-XXXXXX";
        const Descriptor file(mkostemp(path.data(), O_CLOEXEC));
        if (file && write(file.get(), input.data(), input.size()) == std::ssize(input)) {
            warn(fmt::format("the disk is full, so a finding is saved as {}", shown(path)));
            return;
        }
        if (file) unlink(path.c_str());
    }
}

}  // namespace

Findings::Findings(CampaignFolder& folder, const ModuleSet& modules, Progress& progress)
    : folder_(folder), modules_(modules), progress_(progress) {
    for (const Shelf* shelf :
         {&folder.crashes(), &folder.hangs(), &folder.memory_errors(), &folder.unconfirmed()}) {
        for (const Shelf::Item& item : shelf->earlier()) {
            saved_.emplace(shelf,
                           note_in_name(item.file.path.filename().native(), "key").value_or(""));
        }
    }
    for (const Shelf* shelf : {&folder.crashes(), &folder.memory_errors()}) {
        for (const Shelf::Item& item : shelf->earlier()) {
            const fs::path& path = item.file.path;
            crashes_.push_back(
                SavedCrash::at(path, recorded_verdict(path).value_or(Verdict{}).title));
        }
    }
}

std::vector<SavedCrash> Findings::crashes() {
    const std::scoped_lock held(mutex_);
    return crashes_;
}

std::optional<fs::path> Findings::save_crash(const Examination& crash, const Provenance& origin) {
    const CrashRecord& record = crash.record;
    const int signal = record.outcome.crash.signal;
    const bool is_labelled = record.places.empty() && !crash.group.label.empty();
    const std::string place =
        is_labelled ? printable(crash.group.label)
                    : modules_.describe(record.places.empty() ? Location{} : record.places[0]);
    std::string what = printable(record.verdict.detail);
    if (is_real_signal(signal))
        what = fmt::format("{} at {} ({})", signal_name(signal), place, record.verdict.title);
    if (record.outcome.is_memory_error())
        what = fmt::format("{} at {} ({})", record.verdict.title, place, what);
    const std::string notes =
        fmt::format("sig:{:02},{},at:{}", is_real_signal(signal) ? signal : 0, origin.notes(),
                    plain_word(is_labelled ? place.substr(place.rfind('/') + 1) : place));
    const std::string key = crash.group.key(modules_);

    const bool is_silent = !crash.is_confirmed() && crash.is_repeated_error();
    if (!crash.is_confirmed() && !is_silent) {
        const bool is_race = record.needs_schedule();
        auto path = save(folder_.unconfirmed(), record.input,
                         notes + (is_race ? ",why:needs-schedule" : ",why:no-native-crash"), key);
        if (path) {
            warn(fmt::format(
                "{} {}, but not in the untouched program: {}", what,
                is_race ? "when its threads take turns in a seeded order" : "under the tracer",
                shown(*path)));
        }
        return path;
    }
    if (!is_silent) crash_confirmed_ = true;
    auto path =
        save(is_silent ? folder_.memory_errors() : folder_.crashes(), record.input, notes, key);
    if (path) {
        if (!is_silent) Progress::set_to_now(progress_.last_crash);
        log_line(is_silent ? "memory error" : "crash", fmt::format("{}: {}", what, shown(*path)));
        const std::scoped_lock held(mutex_);
        crashes_.push_back(SavedCrash::at(*path, record.verdict.title));
    }
    return path;
}

void Findings::save_record(const CrashRecord& record, const fs::path& input) {
    with_room(progress_, [&] {
        const std::scoped_lock held(mutex_);
        folder_.write_record(record, modules_, input);
        for (SavedCrash& crash : crashes_) {
            if (crash.path == input) crash.verdict = record.verdict.title;
        }
    });
}

void Findings::save_hang(ByteView input, const Provenance& origin) {
    if (const auto path = save(folder_.hangs(), input, origin.notes(), content_key(input))) {
        Progress::set_to_now(progress_.last_hang);
        log_line("hang", shown(*path));
    }
}

void Findings::save_unconfirmed(ByteView input, std::string_view why, const std::string& key,
                                const Provenance& origin) {
    const std::string notes = fmt::format("{},why:{}", origin.notes(), why);
    if (const auto path = save(folder_.unconfirmed(), input, notes, key)) {
        warn(fmt::format("an input is kept apart: {}", shown(*path)));
    }
}

std::optional<fs::path> Findings::save(Shelf& shelf, ByteView input, const std::string& notes,
                                       const std::string& key) {
    try {
        return with_room(progress_, [&]() -> std::optional<fs::path> {
            const std::scoped_lock held(mutex_);
            if (saved_.contains({&shelf, key})) return std::nullopt;
            fs::path path = shelf.add(input, fmt::format("{},key:{}", notes, key)).file.path;
            saved_.emplace(&shelf, key);
            return path;
        });
    } catch (const DiskFull&) {
        rescue(input);
        throw;
    }
}

std::string content_key(ByteView bytes) {
    return fmt::format("{:016x}", hash_bytes(bytes));
}

}  // namespace branchfuzz
