#include "engine/coverage/baseline/reached_code.h"

#include "engine/coverage/formats/json_document.h"
#include "engine/store/json_text.h"
#include "engine/store/report_files.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

constexpr const char* kCoveredBlocksKey = "covered_blocks";
constexpr const char* kBaselineAdvice = "Give --baseline what `cov --format json` has written";

std::vector<CodeRange> blocks_that_ran(const ModuleCoverage& module) {
    std::vector<CodeRange> ranges;
    const std::vector<CodeBlock>& blocks = module.code->map.blocks;
    for (std::size_t index = 0; index < blocks.size(); ++index) {
        if (module.hits[index] != 0 && blocks[index].is_counted)
            ranges.push_back(blocks[index].code);
    }
    return ranges;
}

/// A value that is of the right type and makes no sense.
[[noreturn]] void refuse_baseline_value(std::string_view what) {
    throw Error("is damaged: it has {}.\n{}", what, kBaselineAdvice);
}

std::uint32_t baseline_number(const nlohmann::json& json) {
    if (!json.is_number_unsigned() || json.get<std::uint64_t>() > UINT32_MAX)
        refuse_baseline_value("a count, a size or an offset that is none");
    return json.get<std::uint32_t>();
}

CodeRange baseline_range(std::uint32_t start, const nlohmann::json& size) {
    const std::uint64_t end = std::uint64_t{start} + baseline_number(size);
    if (end > UINT32_MAX) refuse_baseline_value("code that ends beyond 4 GiB");
    return {start, static_cast<std::uint32_t>(end)};
}

Share baseline_share(const nlohmann::json& json) {
    return {baseline_number(json.at("covered")), baseline_number(json.at("total"))};
}

const nlohmann::json::array_t& baseline_list(const nlohmann::json& json, const char* key) {
    return json.at(key).get_ref<const nlohmann::json::array_t&>();
}

OutlinedModule& baseline_module(ReachedCode& code, const nlohmann::json& row) {
    const std::uint32_t position = baseline_number(row.at("module"));
    if (position >= code.modules.size()) refuse_baseline_value("code in none of its modules");
    return code.modules[position];
}

OutlinedFunction baseline_function(const nlohmann::json& row) {
    const std::string location = row.at("location");
    const auto start = number_in<std::uint32_t>(location.substr(location.rfind('+') + 1), 16);
    if (!start) refuse_baseline_value("a location with no offset");
    const nlohmann::json& name = row.at("name");
    return {baseline_range(*start, row.at("size")), name.is_null() ? "" : name.get<std::string>(),
            baseline_share(row.at("blocks"))};
}

ReachedCode reached_code_in(const nlohmann::json& json) {
    if (const std::uint32_t format = baseline_number(json.at("format"));
        format > JsonDocument::kFormat) {
        throw Error("is in format {}, and this branchfuzz reads up to {}.\nUse a later branchfuzz",
                    format, JsonDocument::kFormat);
    }
    ReachedCode code{{},
                     baseline_share(json.at("totals").at("functions")),
                     baseline_share(json.at("totals").at("blocks"))};
    for (const nlohmann::json& row : baseline_list(json, "modules"))
        code.modules.push_back({row.at("name"), row.at("identity")});
    for (const nlohmann::json& row : baseline_list(json, "functions"))
        baseline_module(code, row).functions.push_back(baseline_function(row));
    for (OutlinedModule& module : code.modules)
        std::ranges::stable_sort(module.functions, {}, &OutlinedFunction::code);
    if (!json.contains(kCoveredBlocksKey)) return code;
    for (const nlohmann::json& row : baseline_list(json, kCoveredBlocksKey)) {
        std::vector<CodeRange>& blocks = baseline_module(code, row).blocks.emplace();
        for (const nlohmann::json& pair : baseline_list(row, "blocks"))
            blocks.push_back(baseline_range(baseline_number(pair.at(0)), pair.at(1)));
        std::ranges::sort(blocks);
    }
    return code;
}

}  // namespace

std::string OutlinedModule::describe(std::uint32_t offset) const {
    return fmt::format("{}+{:#x}", as_field(name), offset);
}

ReachedCode reached_code_of(const ProgramCoverage& coverage) {
    ReachedCode code{{}, coverage.totals.functions, coverage.totals.blocks};
    // Each text is as a report has it.
    for (const ModuleCoverage& each : coverage.modules) {
        const Module& module = *each.code->module;
        OutlinedModule& outline =
            code.modules.emplace_back(text_json(module.name), text_json(module.image.identity()));
        outline.blocks = blocks_that_ran(each);
        for (const FunctionCoverage& function : each.functions) {
            const Symbol* const symbol = function.code->symbol;
            outline.functions.push_back({function.code->code,
                                         text_json(symbol != nullptr ? symbol->display_name() : ""),
                                         function.totals.blocks});
        }
    }
    return code;
}

void add_covered_blocks(JsonDocument& document, const ProgramCoverage& coverage) {
    document.add_rows(kCoveredBlocksKey, coverage.modules, [&](const ModuleCoverage& module) {
        std::vector<std::array<std::uint32_t, 2>> blocks;
        for (const CodeRange block : blocks_that_ran(module))
            blocks.push_back({block.start, block.end - block.start});
        return JsonDocument::Json{{"module", coverage.code.position_of(module.code->id)},
                                  {"blocks", blocks}};
    });
}

ReachedCode parse_reached_code(std::string_view report) try {
    return reached_code_in(nlohmann::json::parse(report));
} catch (const nlohmann::json::exception& error) {
    const std::optional<std::string> kind = describe_report(report);
    if (kind && !kind->ends_with("JSON report of `cov`"))
        throw Error("is {}.\n{}", *kind, kBaselineAdvice);
    throw Error("is no coverage report: {}.\n{}",
                printable(std::string_view(error.what()).substr(0, 200)), kBaselineAdvice);
}

ReachedCode read_reached_code(const fs::path& report) {
    if (std::error_code ignored; fs::is_directory(report, ignored)) {
        throw Error("{} is a folder.\n{}, or compare with a corpus by --against.", shown(report),
                    kBaselineAdvice);
    }
    const std::string text = read_report(report);
    try {
        return parse_reached_code(text);
    } catch (const Error& error) {
        throw Error("{} {}.", shown(report), error.what());
    }
}

}  // namespace branchfuzz
