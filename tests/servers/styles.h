#pragma once

#include "tests/support/messages.h"

namespace branchfuzz::testing {

/// One way to run programs/notes_server.c.
struct ServerStyle {
    [[nodiscard]] Words command() const { return {test_program(program), style, socket}; }

    std::string name;
    std::string style;
    std::string socket = "tcp:2100";
    std::string host = "127.0.0.1";
    std::string program = "notes_server";
};

inline const std::vector<ServerStyle> kServerStyles{
    {"blocking", "blocking"},
    {"short_reads", "short-reads"},
    {"poll", "poll"},
    {"select_on_a_low_port", "select", "tcp:80"},
    {"epoll", "epoll"},
    {"napping", "napping"},
    {"signals", "signals"},
    {"sleepy", "sleepy"},
    {"thread_each", "thread-each"},
    {"thread_pool", "thread-pool"},
    {"process_each", "process-each"},
    {"process_pool", "process-pool"},
    {"inetd", "inetd"},
    {"separated", "separated"},
    {"passing", "passing"},
    {"daemon", "daemon"},
    {"static", "thread-each", "tcp:2100", "127.0.0.1", "notes_server_static"},
    {"ipv6", "epoll", "tcp:2100", "::"},
    {"other_address", "epoll", "tcp:2100", "192.0.2.7"},
    {"udp", "datagrams", "udp:2100"},
    {"udp_ipv6", "datagrams", "udp:2100", "::1"},
    {"unix", "epoll", "unix:/run/notes.sock"},
    {"unix_abstract", "blocking", "unix:@notes"},
    {"unix_datagrams", "datagrams", "unix:/tmp/notes.sock"},
    {"client", "dialling", "tcp:2100"},
    {"client_epoll", "dialling-epoll", "tcp:2100", "192.0.2.7"},
    {"client_udp", "dialling", "udp:2100"},
    {"client_unix", "dialling", "unix:/tmp/notes.sock"}};

inline std::string name_of_style(const ::testing::TestParamInfo<ServerStyle>& info) {
    return info.param.name;
}

inline const std::string kLogin = "LOGIN guest guest\r\n";

}  // namespace branchfuzz::testing
