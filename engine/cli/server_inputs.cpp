#include "engine/cli/server_inputs.h"

#include "engine/capture/capture.h"
#include "tracer/base/log.h"
#include "tracer/process/conversations.h"

namespace branchfuzz {
namespace {

/// Which side of a capture is the input depends on what the target is.
capture::Filter filter_for(Target& target, const InputFile& capture) {
    abi::Endpoint& endpoint = target.spec.endpoint;
    if (endpoint.kind == abi::Endpoint::Kind::local) {
        throw Error(
            "{} is a capture, and a Unix socket has no port to look for in it.\nGive the "
            "client's bytes in a file.",
            shown(capture.path));
    }
    endpoint = survey_endpoint(without_output(target).spec);
    return {endpoint.kind == abi::Endpoint::Kind::tcp, endpoint.port, endpoint.is_dialled};
}

}  // namespace

std::vector<InputFile> open_captures(Target& target, std::vector<InputFile> files) {
    if (!target.spec.endpoint) return files;
    std::vector<InputFile> inputs;
    std::vector<std::string> problems;
    std::optional<capture::Filter> filter;
    for (InputFile& file : files) {
        if (!capture::is_capture(file.path)) {
            inputs.push_back(std::move(file));
            continue;
        }
        if (!filter) filter = filter_for(target, file);
        try {
            std::size_t number = 0;
            for (Bytes& each : capture::read_conversations(file.path, *filter)) {
                const std::size_t size = each.size();
                inputs.push_back({fmt::format("{}#{}", file.path.native(), ++number), size,
                                  std::make_shared<const Bytes>(std::move(each))});
            }
        } catch (const Error& error) {
            problems.emplace_back(error.what());
        }
    }
    if (inputs.empty() && !problems.empty()) throw Error("{}", problems.front());
    for (const std::string& problem : problems) warn(problem + "\nIt is skipped.");
    return inputs;
}

InputFile open_capture(Target& target, const InputFile& file) {
    const std::vector<InputFile> inputs = open_captures(target, {file});
    if (inputs.size() > 1) {
        note(fmt::format(
            "taking the first of the {} conversations in {}; `cmin` writes them out as files",
            inputs.size(), shown(file.path)));
    }
    return inputs.front();
}

}  // namespace branchfuzz
