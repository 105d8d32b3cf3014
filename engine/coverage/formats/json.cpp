#include "engine/coverage/formats/json.h"

#include <nlohmann/json.hpp>

#include "engine/coverage/baseline/reached_code.h"
#include "engine/coverage/formats/json_blockers.h"
#include "engine/coverage/formats/json_document.h"
#include "engine/coverage/listing.h"
#include "engine/store/json_text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;

Json optional_text(std::string_view text) {
    return text.empty() ? Json() : text_json(text);
}

void add_totals(Json& json, const Totals& totals) {
    json["blocks"] = share_json(totals.blocks);
    json["bytes"] = share_json(totals.bytes);
    json["branches"] = share_json(totals.branches);
    json["edges"] = totals.edges;
}

Json totals_json(Json json, const Totals& totals) {
    json["functions"] = share_json(totals.functions);
    add_totals(json, totals);
    return json;
}

Json path_json(const CorpusCoverage& corpus, std::optional<std::uint32_t> input) {
    return input ? text_json(corpus.inputs[*input].file.path.native()) : Json();
}

Json function_json(const ProgramCode& code, const FunctionCoverage& function) {
    const Symbol* symbol = function.code->symbol;
    Json json{{"location", code.describe(function.start)},
              {"module", code.position_of(function.start.module)},
              {"size", function.code->code.end - function.code->code.start},
              {"name", symbol != nullptr ? text_json(symbol->display_name()) : Json()},
              {"uses", optional_text(function.code->text)},
              {"source", optional_text(code.source_of(function.start).value_or(""))},
              {"reached", function.totals.functions.covered != 0},
              {"calls", function.calls}};
    add_totals(json, function.totals);
    return json;
}

Json way_json(const ProgramCode& code, std::string_view kind, Location to, std::uint64_t hits) {
    return {{"kind", kind}, {"to", code.describe(to)}, {"hits", hits}};
}

Json ways_json(const ProgramCode& code, const std::vector<Way>& ways) {
    Json json = Json::array();
    for (const Way& way : ways) {
        std::string_view kind =
            way.kind == BranchKind::indirect_call ? "indirect-call" : "indirect-jump";
        if (way.kind == BranchKind::taken) kind = "taken";
        if (way.kind == BranchKind::not_taken) kind = "not-taken";
        json.push_back(way_json(code, kind, way.to, way.edge != nullptr ? way.edge->count : 0));
    }
    return json;
}

Json instructions_json(const std::vector<ListedInstruction>& instructions) {
    Json json = Json::array();
    for (const ListedInstruction& each : instructions) {
        Json& row = json.emplace_back(Json::object());
        row["offset"] = each.offset;
        row["text"] = each.text;
        if (!each.note.empty()) row["note"] = text_json(each.note);
    }
    return json;
}

Json blocker_json(const ProgramCoverage& coverage, const Blocker& blocker) {
    const ProgramCode& code = coverage.code;
    const Reach& behind = blocker.behind;
    const Decision decision = blocker.decision();
    Json json{{"location", code.describe(blocker.at())},
              {"module", code.position_of(blocker.at().module)},
              {"function", text_json(code.function_name(blocker.at()))},
              {"source", optional_text(code.source_of(blocker.at()).value_or(""))},
              {"description", blocker.describe()},
              {"hits", blocker.hits},
              {"behind",
               {{"blocks", behind.blocks},
                {"functions", behind.functions},
                {"bytes", behind.bytes},
                {"is_exact", behind.is_exact}}},
              {"smallest_input", path_json(coverage.corpus, blocker.smallest_input)},
              {"ways", ways_json(code, blocker.ways)},
              {"disassembly", instructions_json(list_decision(code, decision))}};
    json.update(explanation_json(coverage, blocker, decision));
    return json;
}

std::string kind_of(const InputResult& input) {
    if (!input.outcome || !input.is_end_known) return input.describe_outcome();
    switch (input.outcome->kind) {
        case Outcome::Kind::exited: return "exited";
        case Outcome::Kind::timed_out: return "timed-out";
        case Outcome::Kind::crashed: return "crashed";
        case Outcome::Kind::killed_server: return "killed-server";
        case Outcome::Kind::refused: break;
    }
    return "not-traceable";
}

Json edge_json(const ProgramCode& code, const EdgeCoverage& each) {
    return {{"from", code.describe(each.edge.from)},
            {"to", code.describe(each.edge.to)},
            {"count", each.count}};
}

Json input_json(const ProgramCoverage& coverage, const InputCoverage& input,
                const std::vector<const EdgeCoverage*>& unique) {
    const std::optional<Outcome>& outcome = input.outcome;
    const auto time =
        std::chrono::round<std::chrono::microseconds>(outcome ? outcome->real_time() : Duration());
    Json json{{"path", text_json(input.file.path.native())},
              {"size", input.file.size},
              {"microseconds", time.count()},
              {"outcome", kind_of(input)},
              {"description", text_json(input.describe_outcome())},
              {"edges", input.edges},
              {"unique_edges", input.unique_edges}};
    for (const EdgeCoverage* each : unique)
        json["unique"].push_back(edge_json(coverage.code, *each));
    if (input.duplicate_of) json["duplicate_of"] = path_json(coverage.corpus, input.duplicate_of);
    if (outcome && !outcome->trace_whole) json["has_gaps"] = true;
    if (outcome && !outcome->crash.location.is_outside())
        json["crash"] = coverage.code.describe(outcome->crash.location);
    return json;
}

Json finding_json(const InputFinding& finding) {
    return {{"group", finding.group},
            {"verdict", text_json(finding.verdict)},
            {"place", finding.place},
            {"function", text_json(finding.function)},
            {"is_confirmed", finding.is_confirmed}};
}

void add_inputs(JsonDocument& document, const CoverageReport& report) {
    const ProgramCoverage& coverage = report.coverage;
    const CorpusCoverage& corpus = coverage.corpus;
    std::vector<std::vector<const EdgeCoverage*>> unique(corpus.inputs.size());
    for (const EdgeCoverage* each : in_report_order(corpus.edges, coverage.code.module_set())) {
        if (each->inputs == 1) unique[each->smallest_input].push_back(each);
    }
    document.add_rows("inputs", corpus.inputs, [&](const InputCoverage& input) {
        const auto index = static_cast<std::uint32_t>(&input - corpus.inputs.data());
        Json json = input_json(coverage, input, unique[index]);
        if (const auto found = report.findings.find(index); found != report.findings.end())
            json["finding"] = finding_json(found->second);
        if (const auto found = report.replays.find(index); found != report.replays.end())
            json["replay"] = text_json(found->second);
        return json;
    });
}

Json surplus_json(const Surplus& surplus) {
    const ProgramCoverage& coverage = *surplus.coverage;
    Json functions = Json::array();
    for (const Surplus::Function& each : surplus.functions) {
        functions.push_back({{"location", coverage.code.describe(each.start)},
                             {"function", text_json(coverage.code.function_name(each.start))},
                             {"is_new", each.is_new},
                             {"blocks", each.blocks},
                             {"edges", each.edges},
                             {"smallest_input", path_json(coverage.corpus, each.input)}});
    }
    Json edges = Json::array();
    for (const EdgeCoverage* each : surplus.edges) {
        edges.push_back(edge_json(coverage.code, *each));
        edges.back()["smallest_input"] = path_json(coverage.corpus, each->smallest_input);
    }
    return {{"totals", totals_json({}, coverage.totals)},
            {"blocks", surplus.blocks},
            {"functions", std::move(functions)},
            {"edges", std::move(edges)}};
}

/// Where a direct jump or call ends up, past any stub; nothing if that is not covered.
std::optional<Location> destination_of(const ProgramCode& code, const ModuleCode& module,
                                       std::uint32_t block) {
    const std::uint32_t target = module.map.blocks[block].target;
    const bool is_stub =
        target != kNone && module.map.functions[module.map.blocks[target].function].is_stub;
    return code.target_of(module, is_stub ? target : block);
}

Json block_json(const ProgramCoverage& coverage, const ModuleCoverage& module,
                std::uint32_t index) {
    const ProgramCode& code = coverage.code;
    const CodeBlock& block = module.code->map.blocks[index];
    Json json = Json::object();
    json["hits"] = module.hits[index];
    json["start"] = block.code.start;
    // Rows of length, text and note pack far better than those with offsets.
    Json& rows = json["code"];
    for (const ListedInstruction& each : list_block(code, *module.code, index)) {
        Json& row = rows.emplace_back(Json::array({each.length, each.text}));
        if (!each.note.empty()) row.push_back(text_json(each.note));
    }
    Json ways = ways_json(code, coverage.ways_of(*module.code, index));
    if (const std::optional<Location> to =
            ways.empty() ? destination_of(code, *module.code, index) : std::nullopt) {
        const bool is_call = block.flow == Flow::call || block.flow == Flow::indirect_call;
        ways.push_back(way_json(code, is_call ? "call" : "jump", *to, module.hits[index]));
    }
    json["ways"] = std::move(ways);
    if (const auto source = code.source_of(module.code->start_of(index)))
        json["source"] = text_json(source->substr(source->rfind('/') + 1));
    return json;
}

}  // namespace

std::string json_report(const CoverageReport& report) {
    const ProgramCoverage& coverage = report.coverage;
    JsonDocument document;
    document.add("command", text_json(report.command));
    document.add("totals", totals_json({{"is_estimate", true}}, coverage.totals));
    document.add_rows("modules", coverage.modules, [](const ModuleCoverage& each) {
        const Module& module = *each.code->module;
        return totals_json({{"name", text_json(module.name)},
                            {"path", optional_text(module.path.native())},
                            {"identity", text_json(module.image.identity())}},
                           each.totals);
    });
    std::vector<const FunctionCoverage*> functions;
    std::vector<const FunctionCoverage*> unreached;
    for (const ModuleCoverage& module : coverage.modules) {
        for (const FunctionCoverage& function : module.functions) {
            functions.push_back(&function);
            if (function.totals.functions.covered == 0) unreached.push_back(&function);
        }
    }
    document.add_rows("functions", functions, [&](const FunctionCoverage* each) {
        return function_json(coverage.code, *each);
    });
    document.add_rows("never_reached", unreached, [&](const FunctionCoverage* each) {
        return text_json(coverage.code.function_name(each->start));
    });
    document.add_rows("blockers", report.blockers,
                      [&](const Blocker& each) { return blocker_json(coverage, each); });
    add_inputs(document, report);
    add_covered_blocks(document, coverage);
    return document.finish();
}

std::string json_report(const Surplus& inputs, const Surplus& against) {
    JsonDocument document;
    document.add("only_in_inputs", surplus_json(inputs));
    document.add("only_in_against", surplus_json(against));
    return document.finish();
}

std::string json_report(std::string_view place, const std::vector<InputFile>& inputs) {
    JsonDocument document;
    document.add("place", text_json(place));
    document.add_rows("inputs", inputs, [](const InputFile& file) {
        return Json{{"path", text_json(file.path.native())}, {"size", file.size}};
    });
    return document.finish();
}

std::string json_listings(const ProgramCoverage& coverage,
                          std::span<const ListedFunction> functions) {
    Json listings = Json::array();
    for (const auto& [module, function] : functions) {
        Json& blocks = listings.emplace_back();
        if (function == nullptr) continue;
        for (std::uint32_t index = function->code->first_block; index < function->code->end_block;
             ++index) {
            blocks.push_back(block_json(coverage, *module, index));
        }
    }
    return listings.dump();
}

}  // namespace branchfuzz
