/// The socket of --socket, and what is said on it.
#pragma once

#include <netinet/in.h>
#include <sys/un.h>

#include <span>

#include "tracer/abi/text.h"

namespace branchfuzz::abi {

/// A socket's address and type. Its size is 0 if there is none.
struct SocketName {
    template <typename Address>
    [[nodiscard]] const Address& as() const {
        return reinterpret_cast<const Address&>(address);
    }
    template <typename Address>
    Address& as() {
        return reinterpret_cast<Address&>(address);
    }
    [[nodiscard]] int family() const { return size == 0 ? AF_UNSPEC : address.ss_family; }
    [[nodiscard]] bool is_internet() const { return family() == AF_INET || family() == AF_INET6; }
    /// Both kinds of internet address have it in the same place.
    [[nodiscard]] std::uint16_t port() const {
        return is_internet() ? ntohs(as<sockaddr_in>().sin_port) : 0;
    }

    sockaddr_storage address{};
    socklen_t size = 0;
    int type = 0;
};

struct Endpoint {
    enum class Kind : std::uint8_t { none, tcp, udp, local };

    explicit operator bool() const { return kind != Kind::none; }

    Kind kind = Kind::none;
    std::uint16_t port = 0;
    /// Of a Unix socket, as it was typed. That of an abstract one starts with `@`.
    Text<sizeof sockaddr_un::sun_path> name{};
    // A first start shows these.
    /// The target connects to it, and we are its server.
    bool is_dialled = false;
    /// What a client dials, or the address of a server that listens on none of loopback's.
    SocketName address{};
};

/// What both sides have said in a run, in order. What does not fit is left out.
struct Conversation {
    struct Entry {
        std::uint32_t size;
        /// So many of its bytes follow.
        std::uint32_t kept;
        bool is_ours;
        /// That side has closed its end, and there are no bytes.
        bool is_close;
    };
    static constexpr std::uint32_t kMostKept = 64 << 10;

    /// Calls `visit(entry, bytes)` for each. It stays in bounds whatever the target has written.
    template <typename Visit>
    void for_each(Visit visit) const {
        std::span rest(bytes.data(), std::min<std::size_t>(size, bytes.size()));
        for (Entry entry{}; rest.size() >= sizeof entry; rest = rest.subspan(entry.kept)) {
            std::memcpy(&entry, rest.data(), offsetof(Entry, is_ours));
            entry.is_ours = rest[offsetof(Entry, is_ours)] != 0;
            entry.is_close = rest[offsetof(Entry, is_close)] != 0;
            rest = rest.subspan(sizeof entry);
            entry.kept = std::min<std::size_t>(entry.kept, rest.size());
            visit(entry, rest.first(entry.kept));
        }
    }

    void add(bool is_ours, bool is_close, std::span<const std::uint8_t> said = {}) {
        // The room of the last few thousand entries is kept from bytes, so that they are counted.
        constexpr std::size_t kReserve = 64 << 10;
        if (size > bytes.size() - sizeof(Entry)) return;
        const std::size_t room = std::max(bytes.size() - size, kReserve) - kReserve;
        const auto kept = std::min<std::uint32_t>(std::min(said.size(), room), kMostKept);
        const Entry entry{static_cast<std::uint32_t>(said.size()), kept, is_ours, is_close};
        std::memcpy(&bytes[size], &entry, sizeof entry);
        std::ranges::copy(said.first(kept), bytes.data() + size + sizeof entry);
        size += sizeof entry + kept;
    }

    std::uint32_t size;
    std::array<std::uint8_t, 1U << 20> bytes;
};

}  // namespace branchfuzz::abi
