#include <fmt/ranges.h>

#include "engine/replay/cause_view.h"
#include "engine/replay/labels.h"
#include "engine/replay/record_json.h"
#include "engine/store/json_text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kReplayFormat = 1;

std::string bytes_json(ByteView bytes) {
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

struct BranchList final : BranchSink {
    explicit BranchList(const ModuleSet& known) : modules(known) {}
    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) {
            list.push_back({{"from", modules.describe(branch.from)},
                            {"to", modules.describe(branch.to)},
                            {"kind", kind_name(branch.kind)}});
        }
    }

    const ModuleSet& modules;
    Json list = Json::array();
};

Json last_branches_json(const Replay& replay) {
    constexpr std::uint64_t kUsual = 32;
    constexpr std::uint64_t kMost = 1 << 18;
    const std::uint64_t end = replay.record.ending.position;
    BranchList branches(replay.guide.modules());
    replay.play(branches, end - std::min({end, replay.last.value_or(kUsual), kMost}), end);
    return std::move(branches.list);
}

Json crash_json(const Replay& replay) {
    const CrashRecord& record = replay.record;
    const Crash& crash = record.outcome.crash;
    Json json{{"pc", hex_json(static_cast<std::uint64_t>(crash.pc))},
              {"instruction", record.verdict.instruction},
              {"access", record.verdict.access}};
    if (crash.is_fault)
        json["fault_address"] = hex_json(static_cast<std::uint64_t>(crash.fault_address));
    if (!record.library_place.empty()) json["library_place"] = record.library_place;
    for (std::size_t i = 0; i < kRegisterNames.size(); ++i)
        json["registers"][kRegisterNames[i]] = hex_json(crash.registers[i]);
    return json;
}

}  // namespace

void write_json(const Replay& replay, Output& out) {
    const CrashRecord& record = replay.record;
    Json json{{"format", kReplayFormat}, {"crashed", record.crashed()}};
    json.update(finding_json(replay.guide, record));
    if (record.crashed()) json.update(crash_json(replay));
    json["cause"] = record.crashed() ? cause_json(replay.cause, replay.guide) : Json();
    json["thread"] = record.ending.thread;
    json["stack"] = stack_json(replay.guide, record.ending);
    json["standard_error"] = text_json(record.standard_error);
    for (const Utterance& said : record.outcome.conversation) {
        json["conversation"].push_back({{"to_program", said.is_ours},
                                        {"closes", said.is_close},
                                        {"size", said.size},
                                        {"hex", bytes_json(said.bytes)}});
    }
    json["trace"] = {{"tracer", record.tracer},
                     {"branches", record.trace.branches()},
                     {"whole", record.outcome.trace_whole},
                     {"other_ending", record.other_ending}};
    json["last_branches"] = last_branches_json(replay);
    json["input"] = {{"size", record.input.size()}, {"hex", bytes_json(record.input)}};
    out.write(report_text(json));
}

}  // namespace branchfuzz
