#include "tracer/runtime/feed/file_feed.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tracer/runtime/kernel/descriptors/file_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

using Role = Argument::Role;
using Use = Feed::Use;

/// If the descriptor in argument `index` is the input's.
Use use_through(const Call& call, std::size_t index) {
    switch (call.number) {
        case SYS_mmap: return (call.args[3] & MAP_ANONYMOUS) == 0 ? Use::reads : Use::none;
        case SYS_ioctl:
            return static_cast<unsigned>(call.args[1]) == FIONREAD ? Use::examines : Use::none;
        case SYS_lseek:
            return call.args[1] == 0 && call.number_at(2) <= SEEK_CUR ? Use::none : Use::examines;
        case SYS_fstat: return Use::examines;
        default: break;
    }
    const Role role = call.row.arguments[index].role;
    return role == Role::source ? Use::reads : role == Role::sink ? Use::examines : Use::none;
}

}  // namespace

Use FileFeed::use_by(const Call& call) {
    Use use = Use::none;
    for (std::size_t i = 0; i < call.args.size(); ++i) {
        const Argument argument = call.row.arguments[i];
        if (argument.is_descriptor()) use = std::max(use, use_of_descriptor(call, i));
        if (argument.role == Role::path) use = std::max(use, use_of_path(call, i));
    }
    return use;
}

Use FileFeed::use_of_descriptor(const Call& call, std::size_t index) const {
    const Use use = use_through(call, index);
    return use != Use::none && call.kernel.descriptors().examine(call.fd(index)).identity == input_
               ? use
               : Use::none;
}

bool FileFeed::names_input(const Call& call, std::size_t index) const {
    // Most programs name it as they were told to, and a small one's run is too short to ask Linux.
    const std::string_view own = settings_.input_path.view();
    if (abi::Path given; own.starts_with('/') && call.args[index] != 0 &&
                         files::read_guest_path(call.args[index], given) == 0 &&
                         given.view() == own)
        return true;
    // A null path names the descriptor before it, as an empty one does.
    const Address path = call.args[index] != 0 ? call.args[index] : abi::to_word(+"");
    struct stat file{};
    return sys(SYS_newfstatat, call.folder_of(index), path, &file, AT_EMPTY_PATH) == 0 &&
           FileIdentity::of(file) == input_;
}

Use FileFeed::use_of_path(const Call& call, std::size_t index) const {
    if (!names_input(call, index)) return Use::none;
    switch (call.number) {
        case SYS_execve:
        case SYS_execveat: return Use::reads;
        case SYS_open:
        case SYS_openat:
        case SYS_openat2: return Use::opens;
        default: return Use::examines;
    }
}

void FileFeed::note_sweep() {
    if (struct stat file{}; sys(SYS_stat, settings_.input_path.c_str(), &file) == 0)
        input_ = FileIdentity::of(file);
}

}  // namespace branchfuzz::runtime
