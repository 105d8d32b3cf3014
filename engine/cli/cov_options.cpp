#include "engine/cli/cov_options.h"

#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

void check_combination(const CovOptions& options) {
    const std::string& format = options.format;
    if (!options.against.empty() && !options.reaches.empty())
        throw Error("--against and --reaches ask different questions.\nGive one of them.");
    if ((!options.against.empty() || !options.reaches.empty()) && format != "text" &&
        format != "json") {
        throw Error("{} has no format named {}.\nUse text or json.",
                    options.against.empty() ? "--reaches" : "--against", format);
    }
    if ((options.per_input || !options.renames.empty()) && format != "drcov" &&
        format != "modoff") {
        throw Error("{} does not apply to --format {}.\nUse drcov or modoff.",
                    options.per_input ? "--per-input" : "--rename", format);
    }
    if (options.per_input && options.output.empty())
        throw Error("--per-input writes many files.\nGive -o a folder for them.");
    if ((format == "html" || format == "drcov") && options.output.empty() &&
        isatty(STDOUT_FILENO) != 0)
        throw Error("{} is not for a terminal.\nGive -o FILE.", format);
}

}  // namespace

bool CovOptions::parse(const Words& words) {
    OptionParser parser(
        "cov", "Runs inputs and reports what they cover, start-up included.",
        "branchfuzz cov -i out/default/queue --format html -o cov.html -- readelf -a @@");
    std::string top_text;
    Words rename_texts;
    parser.add_value("-i,--input", "INPUTS", inputs, "A file, a folder or a campaign");
    parser.add_value("--format", "NAME", format,
                     "text, json, edges, html, drcov, modoff, lcov or dictionary");
    parser.add_value("-o,--output", "PATH", output,
                     "Write the report there, not to standard output");
    parser.add_value("--reaches", "PLACE", reaches,
                     "List the inputs that get to MODULE+0xOFFSET, a symbol or FILE:LINE");
    parser.add_value("--against", "INPUTS", against,
                     "Show what each of the two has that the other lacks");
    parser.add_value("--top", "N", top_text,
                     "Rows in each list of a text report: 10, another number, or all");
    parser.add_flag("--per-input", per_input,
                    "Write a drcov or modoff file for each input, into the folder -o");
    parser.add_list("--rename", "OLD=NEW", rename_texts,
                    "Give a module another name in drcov or modoff; repeatable");
    parser.add_value("-j,--workers", "N", workers, "How many run at once; by default, one a core");
    target.add_to(parser);
    recording.add_to(parser);
    if (!parser.parse(words)) return false;

    check_format(format,
                 {"text", "json", "edges", "html", "drcov", "modoff", "lcov", "dictionary"});
    if (!top_text.empty())
        top = top_text == "all" ? SIZE_MAX : parse_number("--top", top_text, 1, UINT32_MAX);
    for (const std::string& text : rename_texts) {
        const std::size_t equals = text.find('=');
        if (equals == 0 || equals == std::string::npos || equals + 1 == text.size())
            throw Error("--rename takes OLD=NEW, not '{}'.", printable(text));
        renames[text.substr(0, equals)] = text.substr(equals + 1);
    }
    check_combination(*this);
    return true;
}

}  // namespace branchfuzz
