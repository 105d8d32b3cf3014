#include "tracer/runtime/kernel/snapshot/pages.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {
namespace {

using abi::kPageSize;

/// With no more chunks than this, to look at all is cheaper than faults.
constexpr std::size_t kFewChunks = 24;

long count_faults() {
    rusage usage{};
    sys(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

}  // namespace

bool Pages::add(Range range, bool may_be_cold) {
    // Or each fork would have to copy a full table.
    if (range.size() / kPageSize / PageMap::kMostPages > kMostChunks - chunks_.size()) return false;
    while (range.size() != 0) {
        const Chunk* const last = chunks_.empty() ? nullptr : chunks_.end() - 1;
        if (last == nullptr || last->range().end != range.start ||
            last->may_be_cold != may_be_cold || last->pages == PageMap::kMostPages) {
            if (chunks_.is_full()) return false;
            chunks_.add({range.start, 0, may_be_cold});
        }
        Chunk& chunk = chunks_.end()[-1];
        chunk.pages += std::min(PageMap::kMostPages - chunk.pages, range.size() / kPageSize);
        range.start = chunk.range().end;
    }
    return true;
}

bool Pages::start_watching(int lowest_descriptor) {
    server_memory_ = serve::open_proc(0, "mem");
    if (!server_memory_ || !server_memory_.move_to(lowest_descriptor)) return false;
    uses_cold_ = chunks_.size() > kFewChunks;
    if (uses_cold_) protect(chunks_, Chunk::State::cold);
    for (Chunk& chunk : chunks_) {
        if (chunk.state == Chunk::State::warm) warm_.add(&chunk);
    }
    return true;
}

void Pages::abandon() {
    warm_all();
    server_memory_ = {};
    map_.close();
}

std::span<Pages::Chunk> Pages::overlapping(Range range) {
    Chunk* const first = std::ranges::partition_point(
        chunks_, [&](const Chunk& chunk) { return chunk.range().end <= range.start; });
    return {first, std::partition_point(first, chunks_.end(), [&](const Chunk& chunk) {
                return chunk.start < range.end;
            })};
}

/// Changes those that are in the other of the two states, with one call for all that are
/// neighbours.
void Pages::protect(std::span<Chunk> chunks, Chunk::State state) {
    const bool warms = state == Chunk::State::warm;
    Range waiting;
    const auto flush = [&] {
        if (waiting.size() != 0)
            CHECK(sys(SYS_mprotect, waiting.start, waiting.size(),
                      warms ? PROT_READ | PROT_WRITE : PROT_READ) == 0);
    };
    for (Chunk& chunk : chunks) {
        if (!chunk.may_be_cold || chunk.state != (warms ? Chunk::State::cold : Chunk::State::warm))
            continue;
        chunk.state = state;
        if (warms) warm_.add(&chunk);
        if (waiting.end != chunk.start) {
            flush();
            waiting.start = chunk.start;
        }
        waiting.end = chunk.range().end;
    }
    flush();
}

bool Pages::warm(Range range) {
    const std::size_t before = warm_.size();
    if (has_cold() && range.start < range.end) protect(overlapping(range), Chunk::State::warm);
    return warm_.size() != before;
}

void Pages::note_leaving(Range range) {
    for (Chunk& chunk : overlapping(range)) {
        if (chunk.state != Chunk::State::cold) continue;
        if (chunk.start < range.start || chunk.range().end > range.end) {
            warm(chunk.range());
        } else {
            chunk.state = Chunk::State::away;
        }
    }
}

void Pages::note_return(Range range) {
    for (Chunk& chunk : overlapping(range)) {
        if (chunk.state == Chunk::State::away) chunk.state = Chunk::State::cold;
    }
}

bool Pages::restore(Arena& arena, bool was_shared) {
    // A kernel that counts no faults always gives 0.
    const long faults = count_faults();
    had_faults_ = faults != std::exchange(faults_, faults) || faults == 0 || was_shared;
    if (had_faults_ &&
        !std::ranges::all_of(warm_, [&](Chunk* chunk) { return fetch_written(arena, *chunk); }))
        return false;

    // The first runs may have been unusually large, so it also looks at what later ones change.
    constexpr std::uint64_t kRunsBetweenLooks = 256;
    const bool is_due = ++restores_ % kRunsBetweenLooks == 0;
    if (is_due || (uses_cold_ && warm_.size() > (2 * warm_at_last_look_) + kFewChunks)) {
        const std::size_t changed = cool_unchanged();
        if (is_due)
            usual_count_ = std::min(first_count_, ((3 * usual_count_) + (changed * 3 / 2)) / 4);
    }
    last_count_ = 0;
    for (const Chunk* chunk : warm_) {
        for_each_run(chunk->written, [&](std::size_t first, std::size_t count) {
            write_guest(chunk->start + (first * kPageSize), chunk->copy + (first * kPageSize),
                        count * kPageSize);
            last_count_ += count;
        });
    }
    return is_worth_keeping();
}

/// False if there is no memory for the copies.
bool Pages::fetch_written(Arena& arena, Chunk& chunk) {
    if (std::popcount(chunk.written) == chunk.pages) return true;
    const std::uint64_t news = map_.written(chunk.range()) & ~chunk.written;
    if (news == 0) return true;
    if (chunk.copy == nullptr)
        chunk.copy = static_cast<std::uint8_t*>(arena.allocate(chunk.range().size(), kPageSize));
    if (chunk.copy == nullptr) return false;
    for_each_run(news, [&](std::size_t first, std::size_t count) {
        // A page that cannot be read, such as one past the end of its file, stays as zeroes.
        for (std::size_t at = first * kPageSize, end = (first + count) * kPageSize; at < end;) {
            const long size =
                sys(SYS_pread64, server_memory_.fd(), chunk.copy + at, end - at, chunk.start + at);
            at += size > 0 ? size : kPageSize;
        }
    });
    chunk.written |= news;
    return true;
}

std::size_t Pages::count_changed(const Chunk& chunk) {
    std::size_t changed = 0;
    std::array<std::uint8_t, kPageSize> page;
    for (std::uint64_t left = chunk.written; left != 0; left &= left - 1) {
        const std::size_t offset = std::countr_zero(left) * kPageSize;
        if (read_guest(chunk.start + offset, page) &&
            std::memcmp(page.data(), chunk.copy + offset, kPageSize) != 0)
            ++changed;
    }
    return changed;
}

/// Returns how many pages the run has changed.
std::size_t Pages::cool_unchanged() {
    std::size_t all_changed = 0;
    warm_.erase_if([&](Chunk* chunk) {
        const std::size_t changed = count_changed(*chunk);
        all_changed += changed;
        if (changed == 0 && uses_cold_) protect({chunk, 1}, Chunk::State::cold);
        return chunk->state == Chunk::State::cold;
    });
    warm_at_last_look_ = warm_.size();
    return all_changed;
}

bool Pages::is_worth_keeping() {
    constexpr std::uint64_t kFirstRuns = 32;
    if (restores_ <= kFirstRuns) first_count_ = usual_count_ = std::max(first_count_, last_count_);
    // A new fork, with the faults that follow it, costs about as much as copying this many pages.
    constexpr std::uint64_t kMostWaste = 30'000;
    waste_ += last_count_ - std::min(last_count_, usual_count_) + (usual_count_ / 64);
    return waste_ < kMostWaste + (20 * usual_count_) + (64 * chunks_.size());
}

}  // namespace branchfuzz::runtime
