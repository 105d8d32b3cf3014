#include "tracer/runtime/translate/warm_up.h"

#include <sys/mman.h>

#include "tracer/runtime/translate/translator.h"

namespace branchfuzz::runtime {
namespace {

/// Maps the files of the last few closed regions. It leaves nothing mapped, since that would move
/// the libraries of later runs away from the addresses that they were translated for.
class FileViews {
public:
    explicit FileViews(const abi::ModuleList& modules) : modules_(modules) {}
    FileViews(const FileViews&) = delete;
    FileViews& operator=(const FileViews&) = delete;
    ~FileViews() {
        for (Region*& region : shown_) unmap(region);
    }

    /// Returns whether the region's code can be read.
    bool show(Region& region) {
        if (region.open || std::ranges::count(shown_, &region) != 0) return true;
        Region*& oldest = shown_[next_++ % shown_.size()];
        unmap(oldest);
        const RegionKey& key = region.key;
        if (key.code.start.module == 0 || key.code.start.module > modules_.last()) return false;
        const abi::ModuleRecord& module = modules_.records[key.code.start.module];
        const serve::File file(module.path.c_str());
        if (!file || serve::stamp_of(file.status()) != module.stamp) return false;
        const long view =
            sys(SYS_mmap, 0, size_of(key), PROT_READ, MAP_PRIVATE, file.fd(), key.file_offset);
        if (abi::failed(view)) return false;
        region.source_shift = view - key.range.start;
        oldest = &region;
        return true;
    }

private:
    static std::uint64_t size_of(const RegionKey& key) { return key.fetch_end - key.range.start; }

    static void unmap(Region*& region) {
        if (region == nullptr) return;
        sys(SYS_munmap, region->key.range.start + region->source_shift, size_of(region->key));
        std::exchange(region, nullptr)->source_shift = 0;
    }

    const abi::ModuleList& modules_;
    std::array<Region*, 16> shown_{};
    std::size_t next_ = 0;
};

}  // namespace

void WarmUpNotes::add(Region& region, Address pc, const Arrival& arrival) {
    if (count_ >= notes_.size()) return;
    const std::uint16_t number = number_of(region);
    Region* const source = arrival.site != nullptr ? arrival.site->region : nullptr;
    const std::uint16_t source_number = source != nullptr ? number_of(*source) : 0;
    if (number == 0 || (source != nullptr && source_number == 0)) return;

    const std::uint32_t index = count_++;
    if (index >= notes_.size()) return;
    Note& note = notes_[index];
    note.offset = pc - region.key.range.start;
    note.needs_pad = arrival.needs_pad ? 1 : 0;
    note.site_region = source_number;
    if (source != nullptr) note.site_offset = arrival.site->pc - source->key.range.start;
    note.region.store(number, std::memory_order_release);
}

void WarmUpNotes::apply(Translator& translator, const abi::ModuleList& modules) {
    const std::uint32_t count = apply_from(0, translator, modules);
    if (region_count_ == 0) return;
    for (Note& note : std::span(notes_).first(count))
        note.region.store(0, std::memory_order_relaxed);
    count_ = region_count_ = 0;
    ++batch_;
}

std::uint32_t WarmUpNotes::apply_from(std::uint32_t first, Translator& translator,
                                      const abi::ModuleList& modules) {
    for (const Countdown countdown : {Countdown::loops, Countdown::decisions}) {
        if (required_[static_cast<std::size_t>(countdown)]) translator.require(countdown);
    }
    const auto region_at = [&](std::uint16_t number, std::uint32_t offset) -> Region* {
        if (number == 0 || number >= regions_.size() || offset >= regions_[number].range.size())
            return nullptr;
        return translator.regions().counterpart(regions_[number]);
    };
    FileViews views(modules);
    const std::uint32_t count = std::min<std::uint32_t>(count_, notes_.size());
    for (std::uint32_t index = first; index < count; ++index) {
        const Note& note = notes_[index];
        Region* region = region_at(note.region, note.offset);
        if (region == nullptr || !views.show(*region)) continue;

        Arrival arrival{.needs_pad = note.needs_pad != 0};
        if (note.site_region != 0) {
            Region* source = region_at(note.site_region, note.site_offset);
            if (source == nullptr) continue;
            arrival.site =
                &translator.linker().site_at(*source, source->key.range.start + note.site_offset);
        }
        translator.prepare(*region, region->key.range.start + note.offset, arrival);
    }
    return count;
}

std::uint16_t WarmUpNotes::number_of(Region& region) {
    if (region.note_number != 0 && region.note_batch == batch_) return region.note_number;
    if (region_count_ >= regions_.size()) return 0;
    const std::uint32_t number = ++region_count_;
    if (number >= regions_.size()) return 0;
    regions_[number] = region.key;
    region.note_batch = batch_;
    return region.note_number = static_cast<std::uint16_t>(number);
}

}  // namespace branchfuzz::runtime
