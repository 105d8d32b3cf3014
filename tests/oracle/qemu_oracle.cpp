#include "tests/oracle/qemu_oracle.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <unordered_map>

#include "tracer/abi/modules.h"

namespace branchfuzz::testing {
namespace {

struct OracleFile {
    std::string name;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    /// By offset, the kind of each branch, with `taken` for any conditional one, and the offset of
    /// the instruction after it.
    std::unordered_map<std::uint64_t, std::pair<std::string, std::uint64_t>> branches;
};

std::uint64_t hex_after(const std::string& text, const std::string& label, std::size_t from = 0) {
    return std::stoull(text.substr(text.find(label, from) + label.size(), 40), nullptr, 16);
}

/// Empty if it is no branch.
std::string kind_of(const std::string& instruction) {
    std::istringstream words(instruction);
    std::string mnemonic;
    std::string operand;
    while (words >> mnemonic &&
           (mnemonic == "notrack" || mnemonic == "bnd" || mnemonic == "repz" ||
            mnemonic == "addr32" || mnemonic == "data16" || mnemonic == "rex.W")) {
    }
    words >> operand;
    const std::string how = operand.starts_with('*') ? "indirect-" : "";
    if (mnemonic == "jmp") return how + "jump";
    if (mnemonic == "call") return how + "call";
    if (mnemonic == "ret") return "return";
    return mnemonic.starts_with('j') || mnemonic.starts_with("loop") ? "taken" : "";
}

/// `bias` is what was added to the addresses in the file.
OracleFile describe_file(const fs::path& path, std::uint64_t bias) {
    const std::string headers = run({"objdump", "-p", path}).out;
    const std::size_t last = headers.rfind("LOAD off");
    const std::uint64_t base = hex_after(headers, "vaddr", headers.find("LOAD off")) & ~0xfffULL;
    OracleFile file{fs::canonical(path).filename(), bias + base,
                    bias + hex_after(headers, "vaddr", last) + hex_after(headers, "memsz", last)};
    std::istringstream listing(run({"objdump", "-d", "--no-show-raw-insn", path}).out);
    std::uint64_t* after_branch = nullptr;
    for (std::string line; std::getline(listing, line);) {
        const std::size_t colon = line.find(":\t");
        if (colon == std::string::npos) continue;
        const std::uint64_t offset = std::stoull(line, nullptr, 16) - base;
        if (after_branch != nullptr) *after_branch = offset;
        const std::string kind = kind_of(line.substr(colon + 2));
        after_branch = kind.empty() ? nullptr : &(file.branches[offset] = {kind, 0}).second;
    }
    return file;
}

/// From the dynamic loader's own account, under LD_DEBUG=files.
std::vector<OracleFile> covered_libraries(const std::string& account) {
    const std::string marker = "calling init: ";
    std::vector<OracleFile> files;
    for (std::size_t at = 0; (at = account.find(marker, at)) != std::string::npos;) {
        at += marker.size();
        const fs::path path = account.substr(at, account.find('\n', at) - at);
        if (abi::is_runtime_library(fs::canonical(path).filename().c_str())) continue;
        const std::size_t mapped =
            account.find(path.filename().native() + " [0];  generating link map");
        files.push_back(describe_file(path, hex_after(account, "base:", mapped)));
    }
    return files;
}

/// Reads the log's addresses, one for each instruction executed.
void follow(std::istream& log, const std::vector<OracleFile>& files, OracleRun& run) {
    const std::pair<std::string, std::uint64_t>* branch = nullptr;
    const auto arrive = [&](const std::string& place, std::uint64_t offset) {
        if (branch == nullptr) return;
        const auto& [kind, next] = *branch;
        const std::string edge = run.instructions.back() + ' ' + place;
        run.branches.push_back(edge + ' ' +
                               (kind == "taken" && offset == next ? "not-taken" : kind));
        if (kind == "taken" || kind.starts_with("indirect")) ++run.edges[edge];
        branch = nullptr;
    };
    for (std::string line; std::getline(log, line);) {
        if (!line.starts_with("Trace")) continue;
        const std::uint64_t pc = hex_after(line, "/");
        const auto file = std::ranges::find_if(
            files, [&](const OracleFile& each) { return pc >= each.start && pc < each.end; });
        if (file == files.end()) {
            arrive("outside", 0);
            continue;
        }
        const std::uint64_t offset = pc - file->start;
        const std::string place = fmt::format("{}+{:#x}", file->name, offset);
        arrive(place, offset);
        // A string instruction is logged for each of its rounds.
        const bool repeats = !run.instructions.empty() && run.instructions.back() == place;
        if (const auto found = file->branches.find(offset); found != file->branches.end())
            branch = &found->second;
        if (!repeats || branch != nullptr) run.instructions.push_back(place);
    }
    // Nothing runs where a wild branch has gone.
    arrive("outside", 0);
}

}  // namespace

OracleRun run_under_qemu(Words command, std::string_view input) {
    const TempFolder folder;
    const fs::path program = spec_for(command).program();
    const std::string name = command[0];
    command[0] = program;
    command.insert(command.begin(),
                   {"sh", "-c", R"(ulimit -c 0; exec "$@" <"$0")", folder.write("input", input),
                    "qemu-x86_64", "-0", name, "-E", "LD_BIND_NOW=1", "-E", "LD_DEBUG=files",
                    "-singlestep", "-d", "page,exec,nochain", "-D", folder / "log"});
    const Finished finished = run(command);

    std::ifstream log(folder / "log");
    std::string line;
    while (std::getline(log, line) && !line.starts_with("start_code")) {
    }
    const std::string headers = run({"objdump", "-p", program}).out;
    const std::size_t code = headers.rfind("LOAD off", headers.find("flags r-x"));
    std::vector<OracleFile> files = covered_libraries(finished.err);
    files.push_back(
        describe_file(program, hex_after(line, "start_code") - hex_after(headers, "vaddr", code)));

    OracleRun result{finished.status};
    follow(log, files, result);
    return result;
}

}  // namespace branchfuzz::testing
