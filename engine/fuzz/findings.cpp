#include "engine/fuzz/findings.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <fmt/ranges.h>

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

/// How deep a recursion has gone is no part of it.
std::string stack_key(const CrashRecord& record, const ModuleSet& modules) {
    std::set<std::string> sites;
    for (const StackFrame& frame : record.ending.stack) sites.insert(modules.describe(frame.site));
    return content_key(as_bytes(fmt::format("{}", fmt::join(sites, " "))));
}

std::string place_of(const Examination& crash, const ModuleSet& modules) {
    const std::vector<Location>& places = crash.record.places;
    if (places.empty() && !crash.group.label.empty()) return printable(crash.group.label);
    return modules.describe(places.empty() ? Location{} : places[0]);
}

std::string crash_text(const Examination& crash, const ModuleSet& modules) {
    const CrashRecord& record = crash.record;
    const int signal = record.outcome.crash.signal;
    const std::string place = place_of(crash, modules);
    if (is_real_signal(signal))
        return fmt::format("{} at {} ({})", signal_name(signal), place, record.verdict.title);
    const std::string detail = printable(record.verdict.detail);
    return record.outcome.is_memory_error()
               ? fmt::format("{} at {} ({})", record.verdict.title, place, detail)
               : detail;
}

}  // namespace

Findings::Findings(CampaignFolder& folder, const ModuleSet& modules, Progress& progress)
    : folder_(folder),
      modules_(modules),
      progress_(progress),
      index_(read_group_index(folder.path())) {
    const auto note_in = [](const Shelf::Item& item, std::string_view name) {
        return note_in_name(item.file.path.filename().native(), name).value_or("");
    };
    for (const Shelf* shelf : {&folder.hangs(), &folder.unconfirmed()}) {
        for (const Shelf::Item& item : shelf->earlier())
            saved_.emplace(shelf, note_in(item, "key"));
    }
    for (const Shelf::Item& item : folder.variants().earlier())
        variant_stacks_[note_in(item, "key")].insert(note_in(item, "stack"));
    for (const Shelf* shelf : {&folder.crashes(), &folder.memory_errors()}) {
        for (const Shelf::Item& item : shelf->earlier()) {
            const fs::path& path = item.file.path;
            crashes_.push_back(
                SavedCrash::at(path, recorded_verdict(path).value_or(Verdict{}).title, index_));
            for (const std::string& key : crashes_.back().keys) saved_.emplace(shelf, key);
        }
    }
    for (const Shelf* shelf : {&folder.crashes(), &folder.memory_errors(), &folder.variants()}) {
        for (const Shelf::Item& item : shelf->earlier())
            earlier_contents_.insert(
                content_key(read_input(item.file, item.file.size).value_or(Bytes{})));
    }
    for (const auto& [name, finding] : index_)
        first_stacks_.emplace(finding.keys.back(), finding.stack);
}

std::vector<SavedCrash> Findings::crashes() {
    const std::scoped_lock held(mutex_);
    return crashes_;
}

std::optional<fs::path> Findings::save_crash(const Examination& crash, const Provenance& origin) {
    const CrashRecord& record = crash.record;
    const int signal = record.outcome.crash.signal;
    const std::string place = place_of(crash, modules_);
    const std::string what = crash_text(crash, modules_);
    const std::string notes =
        fmt::format("sig:{:02},{},at:{}", is_real_signal(signal) ? signal : 0, origin.notes(),
                    plain_word(place.substr(place.rfind('/') + 1)));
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
    auto path = save(shelf_of(crash), record.input, notes, key);
    if (!path) return save_variant(crash, notes);
    if (!is_silent) Progress::set_to_now(progress_.last_crash);
    log_line(is_silent ? "memory error" : "crash", fmt::format("{}: {}", what, shown(*path)));
    {
        const std::scoped_lock held(mutex_);
        crashes_.push_back(SavedCrash::at(*path, record.verdict.title));
    }
    regroup(*path, crash, modules_, false);
    return path;
}

Shelf& Findings::shelf_of(const Examination& crash) {
    return crash.is_confirmed() ? folder_.crashes() : folder_.memory_errors();
}

std::optional<fs::path> Findings::save_variant(const Examination& crash, const std::string& notes) {
    constexpr std::size_t kMostVariants = 10;
    const std::string key = crash.group.key(modules_);
    const std::string stack = stack_key(crash.record, modules_);
    {
        const std::scoped_lock held(mutex_);
        const auto first = first_stacks_.find(key);
        std::set<std::string>& others = variant_stacks_[key];
        if (!crash.has_history || first == first_stacks_.end() || first->second == stack ||
            others.size() >= kMostVariants || !others.insert(stack).second ||
            earlier_contents_.contains(content_key(crash.record.input)))
            return std::nullopt;
    }
    return with_room(progress_, [&] {
        return folder_.variants()
            .add(crash.record.input, fmt::format("{},stack:{},key:{}", notes, stack, key))
            .file.path;
    });
}

void Findings::name_stopper(const Examination& crash) {
    const std::string key = crash.group.key(modules_);
    const std::scoped_lock held(mutex_);
    const auto saved = std::ranges::find_if(
        crashes_, [&](const SavedCrash& each) { return std::ranges::count(each.keys, key) != 0; });
    if (saved == crashes_.end() || std::exchange(has_named_stopper_, true)) return;
    note(fmt::format("--stop-on-crash stops at {}: {}", crash_text(crash, modules_),
                     shown(saved->path)));
}

bool Findings::is_indexed(const fs::path& path) {
    const std::scoped_lock held(mutex_);
    return index_.contains(index_name_of(path));
}

void Findings::regroup(const fs::path& path, const Examination& crash, const ModuleSet& modules,
                       bool is_new_build) {
    const std::string key = crash.group.key(modules);
    index(path, [&](IndexedFinding& finding) {
        if (!is_new_build) finding.keys.clear();
        std::erase(finding.keys, key);
        finding.keys.push_back(key);
        finding.stack = stack_key(crash.record, modules);
        finding.state = IndexedFinding::State::open;
        saved_.emplace(&shelf_of(crash), key);
        first_stacks_.emplace(key, finding.stack);
    });
}

void Findings::close(const fs::path& path, IndexedFinding::State state) {
    index(path, [&](IndexedFinding& finding) { finding.state = state; });
}

void Findings::index(const fs::path& path, const std::function<void(IndexedFinding&)>& change) {
    with_room(progress_, [&] {
        const std::scoped_lock held(mutex_);
        const auto saved = std::ranges::find(crashes_, path, &SavedCrash::path);
        IndexedFinding& finding =
            index_.try_emplace(index_name_of(path), saved->keys).first->second;
        change(finding);
        saved->keys = finding.keys;
        saved->state = finding.state;
        folder_.write_group_index(index_);
    });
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
