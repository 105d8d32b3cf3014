#include "tracer/decode/libipt_image.h"

#include <sys/mman.h>

#include "tracer/base/error.h"
#include "tracer/base/files.h"

namespace branchfuzz {

LibiptImage::LibiptImage(const ModuleSet& modules)
    : modules_(modules),
      sections_(pt_iscache_alloc(nullptr), pt_iscache_free),
      image_(pt_image_alloc(nullptr), pt_image_free) {
    constexpr std::uint64_t kCacheLimit = 1U << 30;
    pt_iscache_set_limit(sections_.get(), kCacheLimit);
}

// Code that cannot be added is missing when libipt gets there, which makes a gap.
void LibiptImage::set_layout(const CodeLayout& layout) {
    image_.reset(pt_image_alloc(nullptr));
    for (const CodeLayout::Range& range : layout.ranges()) {
        if (range.first.is_outside()) continue;
        const int section =
            pt_iscache_add_file(sections_.get(), file_of(range.first.module).c_str(),
                                range.first.offset, range.size, range.start);
        if (section > 0) pt_image_add_cached(image_.get(), sections_.get(), section, nullptr);
    }
}

std::string LibiptImage::file_of(ModuleId id) {
    Descriptor& file = files_[id];
    if (!file) {
        file = Descriptor(memfd_create("code", MFD_CLOEXEC));
        if (!file)
            throw Error("cannot keep a module's code: {}.\nRaise `ulimit -n`, or lower -j.",
                        errno_text());
        for (const CodeImage::Segment& segment : modules_.at(id).image.segments()) {
            lseek(file.get(), segment.offset, SEEK_SET);
            write_all(file.get(), segment.code, "a copy of a module's code");
        }
    }
    return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace branchfuzz
