#include "engine/cli/cov_options.h"

#include <unistd.h>

#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

void check_combination(const CovOptions& options) {
    const std::string& format = options.format;
    Words questions;
    for (const auto& [name, value] :
         {std::pair("--against", &options.against), std::pair("--baseline", &options.baseline),
          std::pair("--reaches", &options.reaches)}) {
        if (!value->empty()) questions.emplace_back(name);
    }
    if (questions.size() > 1)
        throw Error("{} and {} ask different questions.\nGive one of them.", questions[0],
                    questions[1]);
    if (!questions.empty() && format != "text" && format != "json")
        throw Error("{} has no format named {}.\nUse text or json.", questions[0], format);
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
    // An empty word, as from a variable that is not set, must not turn the check off.
    const std::string not_given(1, '\0');
    std::string least_text = not_given;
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
    parser.add_value("--baseline", "REPORT", baseline,
                     "List the functions and blocks lost and gained since this JSON report");
    parser.add_value("--fail-under", "PERCENT", least_text,
                     "Exit with 1 if less than this share of the blocks is covered");
    parser.add_value("--top", "N", top_text,
                     "Rows in each list of a text report: 10, another number, or all");
    parser.add_flag("--per-input", per_input,
                    "Write a drcov or modoff file for each input, into the folder -o");
    parser.add_list("--rename", "OLD=NEW", rename_texts,
                    "Give a module another name in drcov or modoff; repeatable");
    runs.add_to(parser);
    target.add_to(parser);
    recording.add_to(parser);
    if (!parser.parse(words)) return false;

    check_format(format,
                 {"text", "json", "edges", "html", "drcov", "modoff", "lcov", "dictionary"});
    if (!top_text.empty())
        top = top_text == "all" ? SIZE_MAX : parse_number("--top", top_text, 1, UINT32_MAX);
    fail_under = Threshold::parse(least_text);
    if (!fail_under && least_text != not_given) {
        throw Error(
            "--fail-under takes a percentage from 0 to 100, not '{}'.\nWrite it as 80 or "
            "80.5, with at most six decimals.",
            printable(least_text));
    }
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
