#pragma once

#include <cstdint>
#include <span>

#include "tracer/abi/channel.h"
#include "tracer/serve/file.h"

namespace branchfuzz::serve {

/// The scratch and home folders, /tmp, the input file and the IPC objects, as each run must find
/// them.
class Workspace {
public:
    /// Answers for what the program has made before its runs start.
    class Keeper {
    public:
        [[nodiscard]] virtual bool keeps(std::string_view folder, std::string_view name) const = 0;

    protected:
        ~Keeper() = default;
    };

    explicit Workspace(abi::Channel& channel, const Keeper* keeper = nullptr);

    /// Makes the input file this process's standard input, if the target reads it from there.
    void attach_stdin();
    /// Undoes whatever the last run did to the folder, and writes the input.
    void prepare(std::span<const std::uint8_t> input);
    /// For when the last run is known to have changed no file.
    void write_input(std::span<const std::uint8_t> input);
    /// Keeps this object's descriptors at `lowest` or above from now on. False if there is no room.
    bool move_descriptors(int lowest);
    /// Whether the file has been read or mapped since it was written. A lead-in is no input.
    [[nodiscard]] bool input_was_read() const;

    /// Changes when anything is added, removed, renamed or given other permissions.
    [[nodiscard]] std::uint64_t fingerprint() const;

private:
    template <typename Visit>
    void for_each_folder(Visit visit) const;
    void reset_modes() const;
    void rebuild();
    void sweep_tmp() const;
    void remove(const File& folder, std::string_view path, const char* name) const;
    void reset_attributes(const File& file) const;
    void open_input();

    abi::Channel& channel_;
    const abi::Settings& settings_;
    const Keeper* keeper_;
    /// The program may have put another file there before its runs start.
    bool is_on_stdin_ = false;
    /// Unless empty, the file of --socket, which runs make.
    abi::Path socket_{};
    File folder_;
    File home_;
    /// Open only if it is the target's own.
    File tmp_;
    File input_;
    uid_t user_ = static_cast<uid_t>(sys(SYS_geteuid));
    gid_t group_ = static_cast<gid_t>(sys(SYS_getegid));
    std::uint64_t clean_fingerprint_ = 0;
    std::size_t input_size_ = 0;
    int lowest_descriptor_ = 0;
};

}  // namespace branchfuzz::serve
