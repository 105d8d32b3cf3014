#pragma once

#include <sys/socket.h>

#include "tracer/runtime/kernel/descriptors/buffers.h"
#include "tracer/runtime/machine/range.h"

namespace branchfuzz::runtime {

/// The most that a call can write to its buffer, which is argument `index`.
std::uint64_t buffer_size(const Call& call, std::size_t index);

/// Calls `visit(range)` for the guest's memory that Linux may write in a call, as its row lists it.
template <typename Visit>
void for_each_output(const Call& call, Visit visit) {
    const auto visit_one = [&](auto start, std::uint64_t size) {
        const Address first = abi::to_word(start);
        if (first != 0 && first + size > first) visit(Range{first, first + size});
    };
    const auto visit_vectors = [&](auto vectors, std::uint64_t count) {
        Buffers buffers = Buffers::from_vectors(abi::to_word(vectors), count);
        for (const iovec& part : buffers.parts()) visit_one(part.iov_base, part.iov_len);
    };
    const auto visit_message = [&](Address header, std::size_t size) {
        msghdr message{};
        if (!read_guest(header, message)) return;
        visit_one(header, size);
        visit_one(message.msg_name, message.msg_namelen);
        visit_one(message.msg_control, message.msg_controllen);
        visit_vectors(message.msg_iov, message.msg_iovlen);
    };
    for (std::size_t i = 0; i < call.args.size(); ++i) {
        const Argument argument = call.row.arguments[i];
        if (argument.role == Argument::Role::output) visit_one(call.args[i], argument.size);
        if (argument.role == Argument::Role::buffer) visit_one(call.args[i], buffer_size(call, i));
        if (argument.role == Argument::Role::vectors) visit_vectors(call.args[i], call.args[i + 1]);
        if (argument.role == Argument::Role::message) visit_message(call.args[i], sizeof(msghdr));
        if (argument.role != Argument::Role::messages) continue;
        for (unsigned k = 0; k < std::min<unsigned>(call.args[i + 1], UIO_MAXIOV); ++k)
            visit_message(call.args[i] + (k * sizeof(mmsghdr)), sizeof(mmsghdr));
    }
}

}  // namespace branchfuzz::runtime
