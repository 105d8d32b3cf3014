#include "tracer/runtime/translate/warm_up.h"

#include <sys/mman.h>

#include "tracer/runtime/translate/translator.h"

namespace branchfuzz::runtime {
namespace {

/// Maps the file of one closed region at a time. It leaves nothing mapped, since that would move
/// the libraries of later runs away from the addresses that they were translated for.
class FileView {
public:
    explicit FileView(const abi::ModuleList& modules) : modules_(modules) {}
    FileView(const FileView&) = delete;
    FileView& operator=(const FileView&) = delete;
    ~FileView() { unmap(); }

    /// Returns whether the region's code can be read.
    bool show(Region& region) {
        if (region.open || &region == shown_) return true;
        unmap();
        const RegionKey& key = region.key;
        if (key.code.start.module > modules_.last()) return false;
        const abi::ModuleRecord& module = modules_.records[key.code.start.module];
        const serve::File file(module.path.c_str());
        if (!file || serve::stamp_of(file.status()) != module.stamp) return false;
        const long view =
            sys(SYS_mmap, 0, key.range.size(), PROT_READ, MAP_PRIVATE, file.fd(), key.file_offset);
        if (abi::failed(view)) return false;
        region.source_shift = view - key.range.start;
        shown_ = &region;
        return true;
    }

private:
    void unmap() {
        if (shown_ == nullptr) return;
        sys(SYS_munmap, shown_->source_of(shown_->key.range.start), shown_->key.range.size());
        shown_->source_shift = 0;
        shown_ = nullptr;
    }

    const abi::ModuleList& modules_;
    Region* shown_ = nullptr;
};

}  // namespace

void WarmUpNotes::add(const Region& region, Address pc, const Arrival& arrival) {
    if (region.changeable || count_ >= notes_.size()) return;
    const std::uint32_t index = count_++;
    if (index >= notes_.size()) return;
    Note& note = notes_[index];
    note.needs_pad = arrival.needs_pad;
    note.region = region.key;
    note.pc = pc;
    note.site_pc = arrival.site != nullptr ? arrival.site->pc : 0;
    if (arrival.site != nullptr) note.site_region = arrival.site->region->key;
    note.complete = true;
}

void WarmUpNotes::apply(Translator& translator, const abi::ModuleList& modules) {
    for (const Countdown countdown : {Countdown::loops, Countdown::decisions}) {
        if (required_[static_cast<std::size_t>(countdown)]) translator.require(countdown);
    }
    if (count_ == 0) return;
    RegionMap& regions = translator.regions();
    const std::uint32_t inherited = regions.next_serial();
    FileView view(modules);
    const std::size_t count = std::min<std::size_t>(count_.exchange(0), notes_.size());
    for (Note& note : std::span(notes_.data(), count)) {
        if (!note.complete.exchange(false)) continue;
        Region* region = regions.counterpart(note.region, inherited);
        if (region == nullptr || !region->key.range.contains(note.pc) || !view.show(*region))
            continue;

        Arrival arrival{.needs_pad = note.needs_pad};
        if (note.site_pc != 0) {
            Region* source = regions.counterpart(note.site_region, inherited);
            if (source == nullptr) continue;
            arrival.site = &translator.linker().site_at(*source, note.site_pc);
        }
        translator.prepare(*region, note.pc, arrival);
    }
}

}  // namespace branchfuzz::runtime
