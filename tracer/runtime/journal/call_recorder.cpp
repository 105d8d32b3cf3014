#include "tracer/runtime/journal/call_recorder.h"

#include "tracer/runtime/kernel/outputs.h"

namespace branchfuzz::runtime::journal {
namespace {

using Role = Argument::Role;

bool changes_mappings(const Call& call) {
    return call.undo() == Undo::mappings || call.number == SYS_pkey_mprotect ||
           call.number == SYS_shmat;
}

/// The memory whose bytes a read or a write has moved, if the call is one.
std::optional<Buffers> transferred_by(const Call& call, long result) {
    const Role descriptor = call.row.arguments[0].role;
    const Role role = call.row.arguments[1].role;
    std::optional<Buffers> buffers;
    if (descriptor == Role::source ? role == Role::buffer || role == Role::vectors
                                   : role == Role::given_bytes || role == Role::given_vectors) {
        buffers.emplace(call);
    } else if (msghdr message{}; role == Role::message && read_guest(call.args[1], message)) {
        buffers = Buffers::from_vectors(abi::to_word(message.msg_iov), message.msg_iovlen);
    }
    if (buffers) buffers->keep_first(result);
    return buffers;
}

Range range_of(const iovec& part) {
    return {abi::to_word(part.iov_base), abi::to_word(part.iov_base) + part.iov_len};
}

}  // namespace

void CallRecorder::note_call(const Call& call) {
    constexpr Address kLowest = 1 << 16;
    watched_.clear();
    if (changes_mappings(call) || call.row.arguments[1].role != Role::other) return;
    for (std::size_t i = 0; i < call.args.size(); ++i) {
        const Address start = call.args[i];
        if (call.row.arguments[i].role != Role::other || start < kLowest || start >> 47 != 0)
            continue;
        Watched& watched = watched_.add({start});
        watched.size = watched.bytes.size() - guarded_copy(watched.bytes.data(),
                                                           reinterpret_cast<void*>(start),
                                                           watched.bytes.size());
    }
}

void CallRecorder::note_changes() {
    for (const Watched& watched : watched_) {
        decltype(watched.bytes) now;
        if (!read_guest(watched.start, now.data(), watched.size)) continue;
        for (std::size_t at = 0; at < watched.size; ++at) {
            const std::size_t first = at;
            while (at < watched.size && now[at] != watched.bytes[at]) ++at;
            memory_.note_written({watched.start + first, watched.start + at});
        }
    }
    watched_.clear();
}

void CallRecorder::note_result(const Call& call, long result) {
    note_changes();
    if (abi::failed(result) && result != -EINTR) return;
    if (call.number == SYS_mmap) {
        const bool has_file = (call.args[3] & MAP_ANONYMOUS) == 0;
        memory_.note_mmap(call, result,
                          has_file ? InputOrigins::of_file(call, call.fd(4), call.args[5]) : 0);
    } else if (changes_mappings(call)) {
        memory_.note_other_mapping_call(call, result);
    } else {
        note_outputs(call, std::max(result, 0L));
    }
}

void CallRecorder::note_outputs(const Call& call, long result) {
    std::optional<Buffers> moved = transferred_by(call, result);
    const std::span<const iovec> parts = moved ? moved->parts() : std::span<iovec>();
    for_each_output(call, [&](Range range) {
        if (std::ranges::count(parts, reinterpret_cast<void*>(range.start), &iovec::iov_base) == 0)
            memory_.note_written(range);
    });
    if (!moved || moved->size() == 0) return;
    const bool reads = call.row.arguments[0].role == Role::source;
    Address far = reads ? origins_.of_read(call, range_of(parts[0]), moved->size())
                        : origins_.of_write(call, moved->size());
    for (const iovec& part : parts) {
        if (reads) {
            memory_.note_written(range_of(part), far);
        } else if (far != 0) {
            journal_.add(Copy{{far, far + part.iov_len}, abi::to_word(part.iov_base)});
        }
        if (far != 0) far += part.iov_len;
    }
}

}  // namespace branchfuzz::runtime::journal
