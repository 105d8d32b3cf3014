/// The folder in which runs are kept, with a file for each entry:
///
///   the line "branchfuzz runs 1" | pieces | summary | checksum
///
/// The pieces and the summary are sections, as a crash record has them (store/record_section.h).
/// The summary starts with the entry's Footprint. The checksum is eight bytes of XXH3 over the
/// entry's name and all that comes before, so a file that is cut short, changed or renamed is no
/// entry. An entry appears by rename and is never changed, so commands need no lock.
///
/// Limits: an entry has at most half of the folder's room, and a section 256 MiB.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "engine/coverage/cache/footprint.h"
#include "engine/store/record_section.h"
#include "tracer/base/hash.h"

namespace branchfuzz {

/// An entry that is whole, and whose footprint held when it was found. It stays readable if another
/// command removes it.
struct CacheEntry {
    /// Throws DamagedRecord.
    [[nodiscard]] Bytes unpack(const Section& piece) const;

    Spool file;
    std::vector<Section> pieces;
    Footprint footprint;
    Bytes summary;
    std::uint64_t checksum = 0;
};

struct CacheLimits {
    std::uint64_t bytes = std::uint64_t{1} << 30;
    std::size_t entries = 1000;
    std::chrono::hours unused{30 * 24};
};

class CacheFolder {
public:
    /// Makes the folder if need be. Nothing unless it is the user's own, and closed to all others.
    static std::optional<CacheFolder> open(const fs::path& path, CacheLimits limits = {});

    [[nodiscard]] std::optional<CacheEntry> find(const std::string& name) const;
    /// The names that start with `prefix`, the last to be used first.
    [[nodiscard]] std::vector<std::string> names(std::string_view prefix) const;

private:
    friend class CacheDraft;

    CacheFolder(fs::path path, CacheLimits limits) : path_(std::move(path)), limits_(limits) {}
    /// Removes what is over the limits, starting with what has been unused the longest.
    void prune() const;

    fs::path path_;
    CacheLimits limits_;
};

/// An entry that is being written. Nothing here throws: what cannot be written is not kept.
class CacheDraft {
public:
    CacheDraft(const CacheFolder& folder, const std::string& name);
    CacheDraft(const CacheDraft&) = delete;
    CacheDraft& operator=(const CacheDraft&) = delete;
    ~CacheDraft() { give_up(); }

    void add_piece(ByteView content) { add_section(SectionHeader::Kind::trace, content); }
    /// Returns the entry's checksum if it is kept.
    std::optional<std::uint64_t> finish(const Footprint& footprint, ByteView summary);

private:
    void add_section(SectionHeader::Kind kind, ByteView content);
    void write(ByteView bytes);
    void give_up();

    const CacheFolder& folder_;
    fs::path path_;
    std::string staging_;
    /// Closed once the draft is given up.
    Descriptor file_;
    std::uint64_t room_;
    XXH3_state_t checksum_{};
};

}  // namespace branchfuzz
