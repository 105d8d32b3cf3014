#include "engine/fuzz/findings.h"

#include <fmt/core.h>

#include "tracer/base/hash.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {

Findings::Findings(CampaignFolder& folder, const ModuleSet& modules, Progress& progress)
    : folder_(folder), modules_(modules), progress_(progress) {
    for (const Shelf* shelf : {&folder.crashes(), &folder.hangs(), &folder.unconfirmed()}) {
        for (const Shelf::Item& item : shelf->earlier()) {
            saved_.emplace(shelf,
                           note_in_name(item.file.path.filename().native(), "key").value_or(""));
        }
    }
}

std::optional<fs::path> Findings::save_crash(const Examination& crash, const Provenance& origin) {
    const CrashRecord& record = crash.record;
    const int signal = record.outcome.crash.signal;
    const std::string place =
        modules_.describe(record.places.empty() ? Location{} : record.places[0]);
    const std::string what =
        fmt::format("{} at {} ({})", signal_name(signal), place, record.verdict.title);
    const std::string notes =
        fmt::format("sig:{:02},{},at:{}", signal, origin.notes(), plain_word(place));
    const std::string key = crash.group.key(modules_);

    if (!crash.is_confirmed()) {
        auto path = save(folder_.unconfirmed(), record.input, notes + ",why:no-native-crash", key);
        if (path) {
            warn(fmt::format("{} under the tracer, but not in the untouched program: {}", what,
                             shown(*path)));
        }
        return path;
    }
    crash_confirmed_ = true;
    auto path = save(folder_.crashes(), record.input, notes, key);
    if (path) {
        Progress::set_to_now(progress_.last_crash);
        log_line("crash", fmt::format("{}: {}", what, shown(*path)));
    }
    return path;
}

void Findings::save_record(const CrashRecord& record, const fs::path& input) {
    const std::scoped_lock held(mutex_);
    folder_.write_record(record, modules_, input);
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
    const std::scoped_lock held(mutex_);
    if (!saved_.emplace(&shelf, key).second) return std::nullopt;
    return shelf.add(input, fmt::format("{},key:{}", notes, key)).file.path;
}

std::string content_key(ByteView bytes) {
    return fmt::format("{:016x}", hash_bytes(bytes));
}

}  // namespace branchfuzz
