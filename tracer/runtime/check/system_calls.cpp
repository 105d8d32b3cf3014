#include "tracer/runtime/check/system_calls.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>

#include "tracer/runtime/check/call_signatures.h"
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

void check_string(const Inspector& inspector, Address start) {
    if (!is_in_heap_window(start)) return;
    // Fresh bytes become zeroes, and may end it.
    inspector.use(start, string_size_at(start), Inspector::Kind::uninitialised_output);
    check_given(inspector, start, string_size_at(start));
}

void check_string_list(const Inspector& inspector, Address list) {
    for (Address string = list; string != 0; list += sizeof string) {
        check_given(inspector, list, sizeof string);
        if (!read_guest(list, string)) return;
        check_string(inspector, string);
    }
}

/// Those whose memory depends on another argument.
void check_irregular_call(const Call& call, const Inspector& inspector) {
    const auto& args = call.args;
    switch (call.number) {
        case SYS_execve:
            check_string_list(inspector, args[1]);
            return check_string_list(inspector, args[2]);
        case SYS_poll:
        case SYS_ppoll: {
            const Range all =
                Heap::part_of(args[0], std::min<std::uint64_t>(args[1], 1024) * sizeof(pollfd));
            inspector.access(all.start, all.size(), true);
            for (Address at = all.start; at < all.end; at += sizeof(pollfd)) {
                int fd = -1;
                read_guest(at, fd);
                inspector.use(at, fd < 0 ? sizeof fd : offsetof(pollfd, revents),
                              Inspector::Kind::uninitialised_output);
            }
            return;
        }
        case SYS_ioctl: {
            const auto request = static_cast<std::uint32_t>(args[1]);
            if (request == FIONREAD) inspector.access(args[2], sizeof(int), true);
            if (request == TIOCGWINSZ) inspector.access(args[2], sizeof(winsize), true);
            return;
        }
        case SYS_bind:
        case SYS_connect:
            inspector.access(args[1], static_cast<std::uint16_t>(args[2]), false);
            return;
        default: return;
    }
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
        case Role::name: return check_string(inspector, start);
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

void check_signature(long number, std::span<const std::uint64_t> arguments,
                     const Inspector& inspector) {
    using enum CallSignature::Structure::Use;
    constexpr std::array kRegisters{Reg::rdi, Reg::rsi, Reg::rdx, Reg::r10, Reg::r8};
    const CallSignature* const signature = CallSignature::of(number);
    if (signature == nullptr) return;
    for (const Reg reg : std::span(kRegisters).first(signature->arguments)) {
        // It may be an int.
        if (static_cast<std::uint32_t>(inspector.taints.of(reg).parts) != 0)
            inspector.use(reg, Inspector::Kind::uninitialised_output);
    }
    for (const auto [argument, size, use] : signature->structures) {
        if (use == obeyed) check_given(inspector, arguments[argument], size);
        if (use == read || use == written)
            inspector.access(arguments[argument], size, use == written);
    }
}

void check_system_call(const Call& call, const Inspector& inspector) {
    if (changes_shadow(call)) {
        serve::refuse(
            call.kernel.channel(),
            {"the program maps memory between 2 and 6 GiB, where the memory checker keeps "
             "its shadow.\nIt cannot be checked; --guard-heap may do."});
    }
    check_signature(call.number, call.args, inspector);
    check_irregular_call(call, inspector);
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
    // Each stream asks this when it is first used.
    if (call.number == SYS_ioctl && static_cast<std::uint32_t>(call.args[1]) == TCGETS)
        return taints.forget({call.args[2], call.args[2] + sizeof(termios)});
    for_each_output(call, [&](Range range) { taints.forget(range); });
    note_signature(call.number, call.args, taints);
}

void note_signature(long number, std::span<const std::uint64_t> arguments, Taints& taints) {
    constexpr std::uint64_t kLargestStructure = 256;
    if (const CallSignature* const signature = CallSignature::of(number)) {
        for (const auto [argument, size, use] : signature->structures) {
            if (use == CallSignature::Structure::Use::written && arguments[argument] != 0)
                taints.forget({arguments[argument], arguments[argument] + size});
        }
        return;
    }
    for (const Address start : arguments) {
        const Range in_heap = Heap::part_of(start, kLargestStructure);
        taints.forget(
            {start, in_heap.size() != 0 ? first_forbidden(in_heap) : start + kLargestStructure});
    }
}

}  // namespace branchfuzz::runtime::check
