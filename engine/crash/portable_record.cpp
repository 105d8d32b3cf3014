#include "engine/crash/portable_record.h"

#include "engine/crash/crash_group.h"
#include "engine/crash/instruction.h"
#include "tracer/base/text.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {
namespace {

/// A record whose summary is over 64 MiB cannot be read.
constexpr std::size_t kRoomForNames = 24 << 20;

struct PlaceCollector final : BranchSink {
    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) {
            all.intern(branch.from);
            all.intern(branch.to);
        }
    }
    void on_event(const Event& event) override { all.intern(event.location); }

    DenseIndex<Location> all;
};

std::string describe_library_place(const LoadedFile& file, RuntimeAddress pc) {
    ModuleSet modules;
    const Location place{modules.add_file(file.path), file.offset_of(pc)};
    const std::string name = Symbolizer(modules).describe(place);
    return modules.describe(place) + (name.empty() ? "" : " " + name);
}

}  // namespace

void identify_files(CrashRecord& record) {
    const Crash& crash = record.outcome.crash;
    for (const LoadedFile& file : crash.files) {
        // The files of Windows itself stay on that machine.
        if (crash.exception != 0 && crash.location.is_outside() && &file == crash.file_at_pc()) {
            record.library_place =
                fmt::format("{}+{:#x}", as_field(fs::path(file.path).filename().native()),
                            file.offset_of(crash.pc));
        }
        const std::unique_ptr<ElfFile> elf = ElfFile::open(file.path);
        if (!elf) continue;
        record.identities[file.path] = elf->identity();
        if (crash.location.is_outside() && &file == crash.file_at_pc())
            record.library_place = describe_library_place(file, crash.pc);
    }
}

void make_portable(CodeGuide& guide, CrashRecord& record) {
    PlaceCollector places;
    record.trace.play(places);
    const Crash& crash = record.outcome.crash;
    places.all.intern(crash.location);
    for (const Location place : record.places) places.all.intern(place);
    for (const Location site : sites_on_stack(guide.modules(), crash)) places.all.intern(site);
    for (const auto& [edge, count] : record.edges) {
        places.all.intern(edge.from);
        places.all.intern(edge.to);
    }

    std::size_t name_bytes = 0;
    const auto keep_name = [&](Location place) {
        if (name_bytes > kRoomForNames || record.names.contains(place)) return;
        PlaceName name = guide.name_of(place);
        if (name == PlaceName{}) return;
        constexpr std::size_t kFraming = 64;
        name_bytes += name.function.size() + name.import.size() + name.file.size() + kFraming;
        record.names[place] = std::move(name);
    };
    // The crash's own first, in case there is no room for all.
    keep_name(crash.location);
    for (const Location place : record.places) keep_name(place);
    for (const Ending* ending : {&record.ending, &record.allocation, &record.release}) {
        for (const StackFrame& frame : ending->stack) {
            keep_name(frame.site);
            keep_name(frame.callee);
        }
    }
    for (const Location place : places.all.keys()) {
        if (place.is_outside()) continue;
        keep_name(place);
        const std::vector<Instruction> code = straight_code(guide.image_of(place), place.offset);
        const std::uint32_t last = code.empty() ? place.offset : code.back().end();
        for (std::uint32_t page = place.offset / kCodePageSize; page <= last / kCodePageSize;
             ++page)
            record.pages.insert(place.with_offset(std::uint64_t{page} * kCodePageSize));
    }
}

}  // namespace branchfuzz
