#include "tracer/runtime/check/system_calls.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "tracer/runtime/check/routines.h"
#include "tracer/runtime/kernel/outputs.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime::check {
namespace {

using Role = Argument::Role;

void check_given(const Inspector& inspector, Address start, std::uint64_t size) {
    inspector.use(start, inspector.access(start, size, false),
                  Inspector::Kind::uninitialised_output);
}

/// The buffers that argument `index` lists, if it is an array of iovec or a message.
Buffers buffers_in(const Call& call, std::size_t index) {
    const Role role = call.row.arguments[index].role;
    if (role == Role::vectors || role == Role::given_vectors)
        return Buffers::from_vectors(call.args[index], call.args[index + 1]);
    msghdr message{};
    read_guest(call.args[index], message);
    return Buffers::from_vectors(abi::to_word(message.msg_iov), message.msg_iovlen);
}

void check_argument(const Call& call, std::size_t index, const Inspector& inspector) {
    const Argument argument = call.row.arguments[index];
    const Address start = call.args[index];
    switch (argument.role) {
        case Role::given_bytes: return check_given(inspector, start, call.args[index + 1]);
        case Role::buffer:
            if (is_in_heap_window(start)) inspector.access(start, buffer_size(call, index), true);
            return;
        case Role::path:
        case Role::name:
            if (!is_in_heap_window(start)) return;
            inspector.use(start, string_size_at(start), Inspector::Kind::uninitialised_output);
            return check_given(inspector, start, string_size_at(start));
        case Role::output:
            // The other sizes are only bounds, and their arguments need not be pointers.
            if (argument.size == sizeof(struct stat)) inspector.access(start, argument.size, true);
            return;
        case Role::given_vectors:
        case Role::given_message:
        case Role::vectors:
        case Role::message: break;
        default: return;
    }
    Buffers buffers = buffers_in(call, index);
    for (const iovec& part : buffers.parts()) {
        if (argument.role == Role::vectors || argument.role == Role::message) {
            inspector.access(abi::to_word(part.iov_base), part.iov_len, true);
        } else {
            check_given(inspector, abi::to_word(part.iov_base), part.iov_len);
        }
    }
}

bool changes_shadow(const Call& call) {
    const bool replaces = call.number == SYS_munmap || call.number == SYS_mprotect ||
                          (call.number == SYS_mmap && (call.args[3] & MAP_FIXED) != 0);
    return replaces &&
           Range::of_pages(call.args[0], call.args[1]).overlaps({kShadow, kShadow + kShadowSize});
}

}  // namespace

void check_system_call(const Call& call, const Inspector& inspector) {
    if (changes_shadow(call)) {
        serve::refuse(
            call.kernel.channel(),
            {"the program maps memory between 2 and 6 GiB, where the memory checker keeps "
             "its shadow.\nIt cannot be checked; --guard-heap may do."});
    }
    if (call.number == SYS_exit_group && (inspector.taints.of(Reg::rdi).parts & 0xff) != 0)
        inspector.use(Reg::rdi, Inspector::Kind::uninitialised_output);
    for (std::size_t i = 0; i < call.args.size(); ++i) check_argument(call, i, inspector);
}

void note_system_call(const Call& call, long result, Taints& taints) {
    const Role second = call.row.arguments[1].role;
    if (call.row.arguments[0].role == Role::source && call.number != SYS_recvfrom &&
        (second == Role::buffer || second == Role::vectors)) {
        Buffers buffers(call);
        buffers.keep_first(std::max(result, 0L));
        for (const iovec& part : buffers.parts())
            taints.forget(
                {abi::to_word(part.iov_base), abi::to_word(part.iov_base) + part.iov_len});
        return;
    }
    if (call.row.arguments[0].role == Role::sink) return;
    for_each_output(call, [&](Range range) { taints.forget(range); });
    for (std::size_t i = 0; i < call.args.size(); ++i) {
        if (!call.row.arguments[i].is_path()) forget_structure_at(call.args[i], taints);
    }
}

void forget_structure_at(Address argument, Taints& taints) {
    constexpr std::uint64_t kLargestStructure = 256;
    const Range in_heap = Heap::part_of(argument, kLargestStructure);
    taints.forget(
        {argument, in_heap.size() != 0 ? first_forbidden(in_heap) : argument + kLargestStructure});
}

}  // namespace branchfuzz::runtime::check
