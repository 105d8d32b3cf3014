#include "tracer/runtime/snapshot/pages.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstring>

#include "tracer/runtime/snapshot/descriptors.h"

namespace branchfuzz::runtime {
namespace {

using abi::kPageSize;

constexpr std::size_t kMostPages = (512 << 20) / kPageSize;
constexpr std::size_t kMostPagesWithoutMap = (8 << 20) / kPageSize;

// Bits of an entry (Linux, Documentation/admin-guide/mm/pagemap.rst).
constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
constexpr std::uint64_t kSwapped = std::uint64_t{1} << 62;
constexpr std::uint64_t kOfFile = std::uint64_t{1} << 61;
constexpr std::uint64_t kExclusive = std::uint64_t{1} << 56;

bool may_be_written(std::uint64_t entry) {
    return (entry & (kOfFile | kExclusive)) == kExclusive || (entry & kSwapped) != 0;
}

long count_faults() {
    rusage usage{};
    sys(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

void rewrite_byte(Address address) {
    if (std::uint8_t byte = 0; read_guest(address, byte)) write_guest(address, byte);
}

}  // namespace

void Pages::grow_stack(Address sp) {
    constexpr std::size_t kRoom = 256 << 10;
    serve::MemoryMap map;
    while (const auto mapping = map.next()) {
        if (mapping->path == "[stack]" && mapping->contains(sp)) rewrite_byte(sp - kRoom);
    }
}

bool Pages::capture(Runtime& runtime, const Mappings& mappings) {
    std::size_t pages = 0;
    for (const Mappings::Old& old : mappings.old())
        pages += old.holds_state ? old.range.size() / kPageSize : 0;
    if (pages > kMostPages) return false;
    spans_ = runtime.cache.make_array<Span>(mappings.old().size());
    written_ = runtime.cache.make_array<bool>(pages);
    written_spans_ = runtime.cache.make_array<Span>(pages);
    copy_ = static_cast<std::uint8_t*>(runtime.cache.allocate(pages * kPageSize, kPageSize));
    sys(SYS_madvise, copy_, pages * kPageSize, MADV_NOHUGEPAGE);

    uses_page_map_ = !runtime.channel.settings.ignore_page_map;
    page_map_ = serve::open_proc(0, "pagemap");
    std::size_t count = 0;
    pages = 0;
    for (const Mappings::Old& old : mappings.old()) {
        if (!old.holds_state) continue;
        if (old.is_stack) stack_start_ = old.range.start;
        const Span span{old.range.start, old.range.size() / kPageSize, pages};
        pages += span.pages;
        copy_from_guest(span, old.is_anonymous);
        Span* const last = count != 0 ? &spans_[count - 1] : nullptr;
        if (last != nullptr && last->start + (last->pages * kPageSize) == span.start) {
            last->pages += span.pages;
        } else {
            spans_[count++] = span;
        }
    }
    spans_ = spans_.first(count);
    page_map_ = {};
    return true;
}

/// Calls `visit(index, entry)` for each page of the span. False if the map cannot be read.
template <typename Visit>
bool Pages::read_page_map(const Span& span, Visit visit) {
    std::array<std::uint64_t, 1024> entries;
    for (std::size_t done = 0; done < span.pages; done += entries.size()) {
        const std::size_t count = std::min(entries.size(), span.pages - done);
        const long size =
            sys(SYS_pread64, page_map_.fd(), entries.data(), count * sizeof entries[0],
                ((span.start / kPageSize) + done) * sizeof entries[0]);
        if (size != static_cast<long>(count * sizeof entries[0])) return false;
        for (std::size_t i = 0; i < count; ++i) visit(done + i, entries[i]);
    }
    return true;
}

/// An anonymous page that is absent holds zeroes, as its copy does.
void Pages::copy_from_guest(const Span& span, bool skips_absent) {
    const auto copy_page = [&](std::size_t index, std::uint64_t entry) {
        if ((entry & (kPresent | kSwapped)) != 0)
            read_guest(span.start + (index * kPageSize), copy_ + ((span.first + index) * kPageSize),
                       kPageSize);
    };
    if (skips_absent && uses_page_map_ && read_page_map(span, copy_page)) return;
    for (std::size_t index = 0; index < span.pages; ++index) copy_page(index, kPresent);
}

bool Pages::start_tracking(Address sp) {
    page_map_ = serve::open_proc(0, "pagemap");
    rewrite_byte(sp);
    bool shows_write = false;
    read_page_map({abi::page_floor(sp), 1, 0},
                  [&](std::size_t, std::uint64_t entry) { shows_write = may_be_written(entry); });
    uses_page_map_ = uses_page_map_ && shows_write && page_map_.move_to(Descriptors::kOwnStart);
    if (uses_page_map_) return true;
    page_map_ = {};
    std::ranges::fill(written_, true);
    list_written();
    return written_.size() <= kMostPagesWithoutMap;
}

bool Pages::restore() {
    // A kernel that counts no faults always gives 0.
    if (const long faults = count_faults();
        faults != std::exchange(faults_, faults) || faults == 0) {
        const bool stack_has_grown =
            sys(SYS_msync, stack_start_ - kPageSize, kPageSize, MS_ASYNC) != -ENOMEM;
        if (stack_has_grown || (uses_page_map_ && !find_written())) return false;
    }
    // Its first runs may have been unusually large, so it also looks at what later ones change.
    constexpr std::uint64_t kFirstRuns = 32;
    constexpr std::uint64_t kRunsBetweenLooks = 256;
    if (++restores_ <= kFirstRuns) first_count_ = usual_count_ = written_count_;
    if (uses_page_map_ && restores_ % kRunsBetweenLooks == 0)
        usual_count_ = std::min(first_count_, ((3 * usual_count_) + (count_changed() * 3 / 2)) / 4);

    for (const Span& span : written_spans_.first(written_span_count_))
        write_guest(span.start, copy_ + (span.first * kPageSize), span.pages * kPageSize);

    // A new fork, with the faults that follow it, costs about as much as copying this many.
    constexpr std::uint64_t kMostWaste = 30'000;
    waste_ += written_count_ - usual_count_ + (usual_count_ / 64);
    return waste_ < kMostWaste + (20 * usual_count_);
}

std::size_t Pages::count_changed() const {
    std::size_t changed = 0;
    std::array<std::uint8_t, kPageSize> page;
    for (const Span& span : written_spans_.first(written_span_count_)) {
        for (std::size_t index = 0; index < span.pages; ++index) {
            read_guest(span.start + (index * kPageSize), page);
            if (std::memcmp(page.data(), copy_ + ((span.first + index) * kPageSize), kPageSize) !=
                0)
                ++changed;
        }
    }
    return changed;
}

bool Pages::find_written() {
    bool found = false;
    for (const Span& span : spans_) {
        const std::span<bool> written = written_.subspan(span.first, span.pages);
        if (std::ranges::find(written, false) == written.end()) continue;
        const auto note = [&](std::size_t index, std::uint64_t entry) {
            if (may_be_written(entry) && !std::exchange(written[index], true)) found = true;
        };
        if (!read_page_map(span, note)) return false;
    }
    if (found) list_written();
    return true;
}

void Pages::list_written() {
    written_span_count_ = written_count_ = 0;
    for (const Span& span : spans_) {
        for (std::size_t index = 0; index < span.pages; ++index) {
            const std::size_t page = span.first + index;
            if (!written_[page]) continue;
            if (index == 0 || !written_[page - 1])
                written_spans_[written_span_count_++] = {span.start + (index * kPageSize), 0, page};
            ++written_spans_[written_span_count_ - 1].pages;
            ++written_count_;
        }
    }
}

}  // namespace branchfuzz::runtime
