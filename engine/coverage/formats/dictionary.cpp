#include "engine/coverage/formats/dictionary.h"

#include <set>

#include "engine/edit/token_line.h"

namespace branchfuzz {

std::string dictionary_report(const CoverageReport& report) {
    std::string text = "# Values that would turn blockers, each below the first that wants it.\n";
    std::set<Bytes> known;
    for (const Blocker& blocker : report.blockers) {
        std::string lines;
        for (const Bytes& value : blocker.explanation.wanted) {
            if (known.insert(value).second) lines += token_line(value) + '\n';
        }
        if (!lines.empty())
            text += fmt::format("# {}\n{}", report.coverage.code.describe(blocker.at()), lines);
    }
    return text;
}

}  // namespace branchfuzz
