#include "engine/cli/outputs.h"
#include "engine/cli/verbs.h"
#include "engine/replay/output.h"
#include "engine/status/reports.h"

namespace branchfuzz {

int status_verb(const Arguments& arguments) {
    OptionParser parser("status", "Sums up a campaign's instances, running or not.",
                        "branchfuzz status out --format html -o status.html");
    std::string folder;
    std::string format = "text";
    std::string output;
    parser.add_operand("OUT", folder, "The campaign's folder");
    parser.add_value("--format", "NAME", format, "text, json or html");
    parser.add_value("-o,--output", "FILE", output,
                     "Write the report there, not to standard output");
    if (!parser.parse(arguments.options)) return kExitDone;
    check_format(format, {"text", "json", "html"});
    Words folders = arguments.command;
    if (!folder.empty()) folders.push_back(folder);
    if (folders.size() != 1)
        throw Error("status needs one campaign.\nName the folder that `fuzz -o` was given.");

    const CampaignStatus status = read_campaign_status(folders.front());
    const auto report = format == "json"   ? json_status
                        : format == "html" ? html_status
                                           : text_status;
    OutputCheck(output).keep_recorded(folders.front());
    Output out(output);
    out.fill([&] { out.write(report(status)); });
    return kExitDone;
}

}  // namespace branchfuzz
