/// Debian's servers under --socket, against starting them for each input.
#include <unistd.h>

#include <regex>

#include "tests/bench/bench.h"
#include "tracer/process/conversations.h"

namespace branchfuzz::testing {
namespace {

struct BenchServer {
    std::string name;
    std::string socket;
    /// In corpus/.
    std::string seeds;
    Words command;
};

/// Their configuration goes into `folder`.
std::vector<BenchServer> debian_servers(const TempFolder& folder) {
    // They become other users.
    fs::permissions(folder.path(), fs::perms::all);
    const std::string pages =
        fs::path(folder.write("pages/index.html", "<p>Hello</p>\n")).parent_path();
    const std::string lighttpd = folder.write(
        "lighttpd.conf", fmt::format("server.document-root = \"{}\"\nserver.port = 8080\n"
                                     "index-file.names = (\"index.html\")\n",
                                     pages));
    // As root, nginx wants it to be its workers'.
    constexpr uid_t kNobody = 65534;
    const std::string spool = folder / "spool";
    fs::create_directory(spool);
    std::ignore = chown(spool.c_str(), kNobody, -1);
    std::string temporary;
    for (const char* kind : {"client_body", "fastcgi", "proxy", "scgi", "uwsgi"})
        temporary += fmt::format("{}_temp_path {};\n", kind, spool);
    const std::string nginx = folder.write(
        "nginx.conf", fmt::format("daemon off;\npid /dev/null;\nerror_log /dev/null;\nevents {{}}\n"
                                  "http {{\n{}access_log off;\nsendfile on;\n"
                                  "server {{ listen 8080; root {}; }}\n}}\n",
                                  temporary, pages));
    return {{"dnsmasq",
             "udp:5353",
             "dns",
             {"/usr/sbin/dnsmasq", "--keep-in-foreground", "--no-resolv", "--no-hosts",
              "--conf-file=/dev/null", "--port=5353", "--pid-file=", "--address=/test/192.0.2.1",
              "--txt-record=text.test,hello"}},
            {"lighttpd", "tcp:8080", "http", {"/usr/sbin/lighttpd", "-D", "-f", lighttpd}},
            {"mosquitto", "tcp:1883", "mqtt", {"/usr/sbin/mosquitto"}},
            {"redis-server", "tcp:6379", "redis", {"redis-server", "--save", "", "--dir", spool}},
            {"nginx", "tcp:8080", "http", {"/usr/sbin/nginx", "-e", "/dev/null", "-c", nginx}},
            {"mini_httpd",
             "tcp:8080",
             "http",
             {"/usr/sbin/mini_httpd", "-D", "-p", "8080", "-d", pages}}};
}

std::string run_plain_client(const BenchServer& server, int seconds, const fs::path& inputs) {
    Words command{build_path("tests/plain_client"), server.socket.substr(0, 3),
                  server.socket.substr(4), std::to_string(seconds), inputs};
    command.insert(command.end(), server.command.begin(), server.command.end());
    return run_or_throw(command).out;
}

/// Whether the seeds get the same responses as a real client's, but for dates.
bool answers_alike(const BenchServer& server, const fs::path& seeds) {
    TargetSpec spec = spec_for(server.command);
    spec.feed = &Feed::socket();
    spec.endpoint = parse_endpoint(server.socket);
    ModuleSet modules;
    const auto tracer = make_local_tracer(LocalSource::soft, spec, modules);
    std::string ours;
    for (const fs::path& seed : std::set<fs::path>(fs::directory_iterator(seeds), {})) {
        for (const Utterance& each :
             run_for_outcome(*tracer, read_file(seed), std::chrono::seconds(10)).conversation) {
            if (!each.is_ours) ours += as_text(each.bytes);
        }
    }
    const std::regex date("\r\nDate: [^\r]*");
    return !ours.empty() && std::regex_replace(ours, date, "") ==
                                std::regex_replace(run_plain_client(server, 0, seeds), date, "");
}

std::map<std::string, std::string> fuzz_server(const BenchServer& server, const fs::path& seeds,
                                               const fs::path& out, Words options) {
    options.insert(options.begin(), {"fuzz", "-j1", "-i", seeds, "-o", out, "--socket",
                                     server.socket, "-V", std::to_string(campaign_seconds(20))});
    run_or_throw(branchfuzz_command(options, server.command));
    return read_stats(out);
}

}  // namespace

void bench_servers() {
    constexpr int kRounds = 3;
    fmt::print("servers: whole campaigns, against starting the server for each input\n");
    const TempFolder folder;
    std::vector<double> ratios;
    for (const BenchServer& server : debian_servers(folder)) {
        const fs::path seeds = source_path("corpus") / server.seeds;
        std::optional<TempFolder> out;
        std::map<std::string, std::string> stats;
        double least_stability = 100;
        const auto ours = [&] {
            stats = fuzz_server(server, seeds, out.emplace("/dev/shm").path(), {});
            least_stability = std::min(least_stability, std::stod(stats["stability"]));
            return std::stod(stats["execs_per_sec"]);
        };
        ratios.push_back(compare(server.name, "runs/s", kRounds, ours, [&] {
            return out ? std::stod(run_plain_client(server, 2, out->path() / "default/queue")) : 0;
        }));
        fmt::print("    stability {}%; {} found inputs; {} crashes, {} hangs; the responses {}\n",
                   least_stability, stats["corpus_found"], stats["saved_crashes"],
                   stats["saved_hangs"], answers_alike(server, seeds) ? "are equal" : "DIFFER");
    }
    ratios.pop_back();
    fmt::print("  geometric mean, without the one that forks: {:.1f} times\n",
               geometric_mean(ratios));
}

void bench_second_snapshot() {
    fmt::print("second-snapshot: whole campaigns, against the same with one snapshot\n");
    const BenchServer server{"slow login",
                             "tcp:2100",
                             "notes",
                             {test_program("notes_server"), "slow-login", "tcp:2100"}};
    const auto speed_with = [&](const Words& options) {
        return [&, options] {
            const TempFolder out("/dev/shm");
            return std::stod(fuzz_server(server, source_path("corpus/notes"), out.path(),
                                         options)["execs_per_sec"]);
        };
    };
    compare(server.name, "runs/s", 3, speed_with({}),
            speed_with({"--env", "BRANCHFUZZ_ONE_SNAPSHOT=1"}));
}

}  // namespace branchfuzz::testing
