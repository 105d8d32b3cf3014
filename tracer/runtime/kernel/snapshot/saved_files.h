#pragma once

#include <optional>

#include "tracer/runtime/kernel/descriptors/descriptors.h"
#include "tracer/runtime/kernel/memory/arena.h"
#include "tracer/serve/workspace.h"

namespace branchfuzz::runtime {

using Bytes = std::span<const std::uint8_t>;

/// A copy of a file's content; nothing if it cannot be read, or there is no memory.
std::optional<Bytes> read_content(Arena& arena, int fd);
bool has_content(int fd, Bytes content);
bool write_content(int fd, Bytes content);

/// Whether the file has no name, or is in one of the folders that each run finds anew.
bool is_private_file(const abi::Channel& channel, int fd);

/// What the program has put in its private folders before the snapshot. The workspace leaves these
/// names alone, and this puts back those that a run has changed.
class SavedFiles final : public serve::Workspace::Keeper {
public:
    /// False if there are more than 16,384 files or more than 512 MiB; or a socket, unless the
    /// target is a server.
    bool capture(const abi::Channel& channel, Arena& arena);

    [[nodiscard]] bool is_empty() const { return entries_.empty(); }
    [[nodiscard]] bool keeps(std::string_view folder, std::string_view name) const override;
    /// The same path in storage that lasts; null if it is not that of a saved file.
    [[nodiscard]] const char* find(std::string_view path) const;

    /// Returns whether it has had to make any file anew. A change through a mapping may leave no
    /// date, and is seen only if this `compares_content`.
    bool mend(bool compares_content);

private:
    struct Entry {
        std::string_view path;
        struct stat status;
        /// For a symbolic link, its target and a NUL.
        Bytes content;
        /// An earlier name of the same file.
        const Entry* twin = nullptr;
    };

    bool add_entries_of(const char* folder, const abi::Channel& channel, Arena& arena);
    bool add(const abi::Path& path, const struct stat& status, Arena& arena);
    static bool is_intact(const Entry& entry, const struct stat& now, bool compares_content);
    static bool rewrite(const Entry& entry, const struct stat& now);
    static void make(const Entry& entry);
    void sweep(const Entry& folder) const;
    static void settle(Entry& entry);

    std::size_t size_ = 0;
    /// In order of path, so that a folder comes before what is in it.
    Table<Entry, 1U << 14> entries_;
};

}  // namespace branchfuzz::runtime
