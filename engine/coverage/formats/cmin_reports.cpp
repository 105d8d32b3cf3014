#include "engine/coverage/formats/cmin_reports.h"

#include "engine/coverage/formats/json_document.h"
#include "engine/store/json_text.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

std::uint64_t bytes_in_inputs(const std::vector<InputFile>& files) {
    std::uint64_t bytes = 0;
    for (const InputFile& file : files) bytes += file.size;
    return bytes;
}

std::string amount_of(const std::vector<InputFile>& files) {
    return fmt::format("{} ({})", counted(files.size(), "input"),
                       counted(bytes_in_inputs(files), "byte"));
}

std::string set_aside_text(std::string_view kind, const CopiedInputs& inputs) {
    if (inputs.files.empty()) return {};
    return fmt::format("{}: {} set aside in {}\n", kind, amount_of(inputs.files),
                       shown(inputs.folder));
}

JsonDocument::Json amount_json(const std::vector<InputFile>& files) {
    return {{"count", files.size()}, {"bytes", bytes_in_inputs(files)}};
}

void add_copies(JsonDocument& document, std::string_view key, const CopiedInputs& inputs) {
    document.add_rows(key, inputs.files, [&](const InputFile& file) {
        return JsonDocument::Json{
            {"path", text_json(file.path.native())},
            {"size", file.size},
            {"copy", text_json(inputs.copies.at(&file - inputs.files.data()).native())}};
    });
}

}  // namespace

std::string text_report(const MinimisedCorpus& corpus) {
    const std::string others =
        set_aside_text("crashes", corpus.crashes) + set_aside_text("hangs", corpus.hangs);
    return fmt::format("kept {} of {} in {}, with all {}{}\n{}", amount_of(corpus.kept.files),
                       amount_of(corpus.inputs), shown(corpus.kept.folder),
                       counted(corpus.edges, "edge"), others.empty() ? "" : " of those that exit",
                       others);
}

std::string json_report(const MinimisedCorpus& corpus) {
    JsonDocument document;
    document.add("output", text_json(corpus.kept.folder.native()));
    document.add("buckets", corpus.has_buckets);
    document.add("totals", {{"inputs", amount_json(corpus.inputs)},
                            {"kept", amount_json(corpus.kept.files)},
                            {"crashes", amount_json(corpus.crashes.files)},
                            {"hangs", amount_json(corpus.hangs.files)},
                            {"edges", corpus.edges}});
    add_copies(document, "kept", corpus.kept);
    add_copies(document, "crashes", corpus.crashes);
    add_copies(document, "hangs", corpus.hangs);
    return document.finish();
}

}  // namespace branchfuzz
