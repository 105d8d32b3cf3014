#include "tests/bench/applications.h"

#include <algorithm>
#include <sstream>

#include "tests/bench/bench.h"

namespace branchfuzz::testing {
namespace {

std::vector<Application> all_applications(const TempFolder& made) {
    const fs::path png = source_path("corpus/png/colour.png");
    const fs::path elf = source_path("corpus/elf/library.elf");
    const fs::path xml = source_path("corpus/xml/catalogue.xml");
    return {
        // A long start-up.
        {"identify", png, {"identify", "@@"}},
        {"clamscan", made / "a.tar", {"clamscan", "--no-summary", "-d", made / "a.ndb", "@@"}},
        {"ffprobe", made / "a.wav", {"ffprobe", "-hide_banner", "@@"}},
        // The run-time systems of languages. Java's GZIPInputStream calls zlib.
        {"node", made / "a.json", {"node", made / "parse.js", "@@"}},
        {"java", made / "a.json.gz", {"java", "-cp", made.path(), "Unzip", "@@"}},
        {"python", xml, {"/usr/bin/python3", made / "parse.py", "@@"}},
        {"gojq", made / "a.json", {"gojq", ".", "@@"}},
        {"shfmt", made / "waits.sh", {"shfmt", "@@"}},
        {"ripgrep", xml, {"rg", R"([a-z]+=.\w+)", "@@"}},
        // Thread pools.
        {"xz", made / "a.json.xz", {"xz", "-T2", "-dc", "@@"}},
        {"pigz", made / "a.json.gz", {"pigz", "-p2", "-dc", "@@"}},
        {"zstd", made / "a.json", {"zstd", "-T2", "-c", "@@"}},
        {"vips", png, {"vips", "avg", "@@"}},
        // Plug-ins.
        {"nm", elf, {"nm", "-D", "@@"}},
        {"dot", made / "a.dot", {"dot", "-Tsvg", "@@"}},
        {"sox", made / "a.wav", {"sox", "-t", "wav", "@@", "-n", "stat"}},
        // Launcher scripts.
        {"zcat", made / "a.json.gz", {"zcat", "@@"}},
        {"script-execs", elf, {made / "execs.sh", "@@"}},
        {"script-waits", xml, {made / "waits.sh", "@@"}},
        // diff executes pr, and zgrep both gzip and grep.
        {"diff", xml, {"diff", "--paginate", "@@", made / "a.json"}, true},
        {"zgrep", made / "a.json.gz", {"zgrep", "three", "@@"}, true},
    };
}

std::vector<Application> plain_parsers(const TempFolder& made) {
    const fs::path corpus = source_path("corpus");
    return {{"readelf", corpus / "elf", {"readelf", "-a", "@@"}},
            {"objdump", corpus / "elf", {"objdump", "-d", "@@"}},
            {"xmllint", corpus / "xml", {"xmllint", "--nonet", "@@"}},
            {"tidy", corpus / "xml", {"tidy", "@@"}},
            {"djpeg", corpus / "jpeg", {"djpeg", "@@"}},
            {"file", corpus / "exif", {"file", "@@"}},
            {"sqlite3", corpus / "sql", {"sqlite3", "-safe", ":memory:"}},
            {"mujs", corpus / "javascript", {"mujs", "@@"}},
            {"jq", made / "a.json", {"jq", ".", "@@"}},
            {"openssl", corpus / "icc", {"openssl", "asn1parse", "-inform", "der", "-in", "@@"}},
            {"tar", made / "a.tar", {"tar", "-tvf", "@@"}},
            {"clang-format", corpus / "javascript", {"clang-format-19", "@@"}},
            {"exiv2", corpus / "jpeg", {"exiv2", "-pa", "@@"}},
            {"ninja", made / "a.ninja", {"ninja", "-n", "-f", "@@"}}};
}

void write_sources(const TempFolder& folder) {
    folder.write("a.json", R"({"a": [1, 2.5, "three", null], "b": {"c": true, "d": "\u00e9"}})");
    folder.write("a.dot", R"(digraph { a -> b -> c; a -> c [label="x"] })");
    folder.write("a.ninja", "x = 1\nrule r\n  command = c $x $in\nbuild a: r b\nbuild b: r\n");
    // One signature, which matches the text `marker-of-the-bench` anywhere.
    folder.write("a.ndb", "Bench.Marker:0:*:6d61726b65722d6f662d7468652d62656e6368\n");
    folder.write("parse.js", R"(JSON.parse(require("fs").readFileSync(process.argv[2], "utf8"));)");
    folder.write("parse.py",
                 "import sys, xml.etree.ElementTree as tree\ntree.parse(sys.argv[1])\n");
    folder.write("Unzip.java", R"(public class Unzip {
    public static void main(String[] words) throws java.io.IOException {
        var stream = new java.util.zip.GZIPInputStream(new java.io.FileInputStream(words[0]));
        System.out.println(stream.readNBytes(1 << 20).length);
    }
})");
    const std::string launcher = "#!/bin/sh\nhere=$(dirname \"$0\")\nexport LC_ALL=C\n";
    for (const std::string& script :
         {folder.write("execs.sh", launcher + "exec readelf -a \"$@\"\n"),
          folder.write("waits.sh", launcher + "xmllint --nonet --noout \"$@\"\nexit \"$?\"\n")})
        fs::permissions(script, fs::perms::owner_all);
}

/// Makes those of the generated files that the application names.
void generate_files_of(const Application& application, const TempFolder& folder) {
    const std::map<std::string, Words> recipes{
        {"a.tar", {"tar", "-cf", "a.tar", "a.json"}},
        {"a.wav", {"sox", "-Rn", "-r8000", "-b16", "a.wav", "synth", "0.02", "sine", "440"}},
        {"a.json.gz", {"gzip", "-kfn", "a.json"}},
        // xz decodes in threads only what was encoded in threads.
        {"a.json.xz", {"xz", "-kf0", "-T2", "--block-size=32", "a.json"}},
        {"Unzip", {"javac", "Unzip.java"}}};
    for (auto [name, recipe] : recipes) {
        if (application.seed != folder / name && std::ranges::count(application.command, name) == 0)
            continue;
        recipe.insert(recipe.begin(), {"env", "-C", folder.path()});
        run_or_throw(recipe);
    }
}

std::vector<Application> chosen_among(const std::vector<Application>& all) {
    const char* names = std::getenv("BRANCHFUZZ_APPLICATIONS");
    std::istringstream words(names != nullptr ? names : "");
    std::vector<Application> chosen;
    for (std::string name; words >> name;) {
        const auto found = std::ranges::find(all, name, &Application::name);
        if (found == all.end())
            throw Error("there is no application {}.\ndocs/benchmarks.md lists them.", name);
        chosen.push_back(*found);
    }
    return chosen.empty() ? all : chosen;
}

}  // namespace

std::vector<Application> prepare_applications(const TempFolder& folder, Choice choice) {
    std::vector<Application> all = all_applications(folder);
    if (choice == Choice::with_parsers)
        std::ranges::copy(plain_parsers(folder), std::back_inserter(all));
    const std::vector<Application> applications = chosen_among(all);
    write_sources(folder);
    for (const Application& application : applications) {
        if (run({"which", application.command.front()}).status != 0) {
            throw Error(
                "{} is not installed.\nRun scripts/install-packages.sh tests/bench/packages.txt.",
                application.command.front());
        }
        generate_files_of(application, folder);
    }
    return applications;
}

}  // namespace branchfuzz::testing
