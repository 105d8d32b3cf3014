#include "tracer/process/warden/network.h"

#include <net/if.h>
#include <sys/ioctl.h>

#include <string>

#include "tracer/serve/file.h"

namespace branchfuzz::warden {
namespace {

using abi::sys;

void ask_interface(unsigned long command, std::string_view name, ifreq request) {
    name.copy(request.ifr_name, sizeof request.ifr_name);
    sys(SYS_ioctl, serve::File(sys(SYS_socket, AF_INET, SOCK_DGRAM, 0)).fd(), command, &request);
}

/// The namespace has its own of each. Where /proc/sys is read-only, it does without.
void set_parameter(const std::string& name, std::string_view value) {
    const serve::File file(("/proc/sys/net/ipv4/" + name).c_str(), O_WRONLY);
    sys(SYS_write, file.fd(), value.data(), value.size());
}

void add_address(const abi::SocketName& name) {
    if (name.family() == AF_INET) {
        ifreq request{};
        request.ifr_addr = name.as<sockaddr>();
        if (ntohl(name.as<sockaddr_in>().sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
            return;
        ask_interface(SIOCSIFADDR, "lo:1", request);
    } else if (name.family() == AF_INET6) {
        // Linux's in6_ifreq, whose header cannot be included beside the C library's.
        const struct {
            in6_addr address;
            std::uint32_t prefix;
            unsigned interface;
        } request{name.as<sockaddr_in6>().sin6_addr, 8 * sizeof(in6_addr), if_nametoindex("lo")};
        sys(SYS_ioctl, serve::File(sys(SYS_socket, AF_INET6, SOCK_DGRAM, 0)).fd(), SIOCSIFADDR,
            &request);
    }
}

}  // namespace

void furnish_network(const abi::Endpoint& endpoint) {
    ifreq up{};
    up.ifr_flags = IFF_UP;
    ask_interface(SIOCSIFFLAGS, "lo", up);
    // Also without --socket, so that a server gets far enough to be told about that option.
    set_parameter("ip_unprivileged_port_start", "0");
    if (!endpoint) return;
    add_address(endpoint.address);
    // The next run needs the same ports, and no response is to wait for a pacing timer.
    set_parameter("tcp_max_tw_buckets", "0");
    set_parameter("tcp_congestion_control", "reno");
}

}  // namespace branchfuzz::warden
