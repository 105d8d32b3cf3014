#pragma once

#include "engine/cli/target.h"
#include "engine/store/input_files.h"

namespace branchfuzz {

/// Keeps -o, --stdout and --stderr from overwriting anything but an earlier output. Each check
/// throws an Error, and none opens an output.
class OutputCheck {
public:
    /// What -o is to hold, where that looks like a file that is otherwise safe from it.
    enum class Holds : std::uint8_t { report, crash_record, module };

    /// `output` is the file of -o, and may be empty.
    explicit OutputCheck(const fs::path& output = {}, Holds holds = Holds::report);

    /// Adds the files of --stdout and --stderr, which `keep` then guards against too.
    void add_target(const Target& target);
    /// And what the first one's record or campaign names.
    void keep(std::span<const InputFile> inputs) const;
    void keep(const fs::path& input) const;
    void keep_baseline(const fs::path& report) const { refuse(report, "the baseline"); }
    /// The files of its command, -x, -F, --grammar and --mutator.
    void keep_sources(const CampaignRecord& record) const;
    /// Those of the crash record or the campaign at `place`, if there is one.
    void keep_recorded(const fs::path& place) const;
    /// For `Holds::module`, once the target has run: `loaded` are the file names of its modules.
    void keep_modules(const Words& loaded) const;

private:
    struct Named {
        std::string_view option;
        fs::path path;
    };

    void add(std::string_view option, const fs::path& path, Holds holds);
    void keep_named(const Words& words, const fs::path& folder) const;
    void refuse(const fs::path& path, std::string_view role) const;

    fs::path output_;
    /// Those that exist as plain files.
    std::vector<Named> existing_;
    fs::path input_file_;
};

/// Empties the files of --stdout and --stderr, to which every run then adds.
void open_streams(const Target& target);

}  // namespace branchfuzz
