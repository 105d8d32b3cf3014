#include "engine/crash/likeness.h"

#include <fmt/ranges.h>

#include <charconv>

#include "engine/crash/failure_words.h"
#include "engine/crash/instruction_walker.h"
#include "tracer/base/hash.h"
#include "tracer/base/text.h"
#include "tracer/image/decoded.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kCodeKept = 32;
constexpr std::size_t kSitesKept = 4;

/// Anything larger may be an address.
std::int64_t unless_address(std::int64_t value) {
    constexpr std::int64_t kLowestAddress = 1 << 16;
    return value < kLowestAddress ? value : kLowestAddress;
}

std::uint16_t token_of(CodeGuide& guide, Location place) {
    const Decoded decoded(guide.image_of(place).code_at(place.offset));
    std::string text = ZydisMnemonicGetString(decoded.mnemonic);
    for (const ZydisDecodedOperand& operand :
         decoded.operands().first(decoded.operand_count_visible)) {
        const bool is_memory = operand.type == ZYDIS_OPERAND_TYPE_MEMORY;
        if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            if (operand.imm.is_relative == 0)
                text += fmt::format(" #{}", unless_address(operand.imm.value.s));
            continue;
        }
        text += fmt::format(" {}{}", is_memory ? 'm' : 'r', operand.size);
        if (is_memory && operand.mem.base != ZYDIS_REGISTER_RIP &&
            operand.mem.base != ZYDIS_REGISTER_RSP && operand.mem.base != ZYDIS_REGISTER_RBP)
            text += fmt::format("+{}", unless_address(operand.mem.disp.value));
    }
    return static_cast<std::uint16_t>(hash_bytes(as_bytes(text)));
}

/// Keeps the instructions that the crashing thread has run up to the last visit of each place.
class WaysThere final : public BranchSink {
public:
    WaysThere(CodeGuide& guide, const CrashRecord& record, std::span<const Location> places)
        : ways(places.size()),
          places_(places),
          wanted_(record.ending.thread),
          walker_(guide, record) {}

    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) add(walker_.on_branch(branch));
    }
    void on_event(const Event& event) override {
        add(walker_.on_event(event));
        if (event.kind == Event::Kind::thread) thread_ = event.number;
    }
    void finish() { add(walker_.finish()); }

    /// The last first.
    std::vector<std::vector<Location>> ways;

private:
    void add(const WalkedCode& code) {
        if (thread_ != wanted_) return;
        for (const Instruction& instruction : code.instructions) {
            recent_[count_++ % kCodeKept] = code.place_of(instruction);
            const auto place = std::ranges::find(places_, code.place_of(instruction));
            if (place == places_.end()) continue;
            std::vector<Location>& way = ways[place - places_.begin()];
            way.resize(std::min(count_, kCodeKept));
            for (std::size_t i = 0; i < way.size(); ++i)
                way[i] = recent_[(count_ - 1 - i) % kCodeKept];
        }
    }

    std::span<const Location> places_;
    std::uint32_t wanted_;
    std::uint32_t thread_ = 0;
    InstructionWalker walker_;
    std::array<Location, kCodeKept> recent_{};
    std::size_t count_ = 0;
};

std::string words_of(const CrashRecord& record, const FailureWords& said) {
    if (said.kind == FailureWords::Kind::none || record.outcome.crash.is_fault) return {};
    std::string words = said.message;
    if (said.kind != FailureWords::Kind::assertion)
        std::erase_if(words, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    return printable(words);
}

/// The share of the longer that both have in the same order.
double similarity_of(std::span<const std::uint16_t> left, std::span<const std::uint16_t> right) {
    std::vector<std::size_t> common(right.size() + 1);
    for (const std::uint16_t token : left) {
        std::size_t diagonal = 0;
        for (std::size_t i = 0; i < right.size(); ++i) {
            const std::size_t best =
                token == right[i] ? diagonal + 1 : std::max(common[i], common[i + 1]);
            diagonal = std::exchange(common[i + 1], best);
        }
    }
    return static_cast<double>(common.back()) /
           static_cast<double>(std::max({left.size(), right.size(), std::size_t{1}}));
}

/// Where a bad pointer leads, and so which signal it gives, depends on the build.
std::string_view kind_of(std::string_view verdict) {
    if (verdict == "null read") return "wild read";
    return verdict == "null write" ? "wild write" : verdict;
}

bool are_alike_sites(const Likeness::Site& earlier, const Likeness::Site& now, bool has_same_detail,
                     bool of_one_input) {
    constexpr double kLeastSame = 0.6;
    constexpr double kLeastSameInFunction = 0.8;
    // Less than this is what another compiler, or other options, leave.
    constexpr double kRecompiled = 0.4;
    // A line stays the same when its function is inlined.
    if (!earlier.source.empty() && earlier.source == now.source) return true;
    const bool are_named = !earlier.function.empty() && !now.function.empty();
    if (are_named && earlier.function != now.function) return false;
    if (earlier.code.empty() || now.code.empty()) return true;
    const bool is_same_instruction = earlier.code.front() == now.code.front();
    const double similarity = similarity_of(earlier.code, now.code);
    if (are_named) return is_same_instruction || (has_same_detail && similarity < kRecompiled);
    return is_same_instruction &&
           (similarity >= kLeastSame || !of_one_input ||
            similarity_of(std::span(earlier.code).first(earlier.own),
                          std::span(now.code).first(now.own)) >= kLeastSameInFunction);
}

/// Where the stack runs out is chance, so only the names of the functions count.
bool are_alike_recursions(const Likeness& earlier, const Likeness& now) {
    return std::ranges::any_of(earlier.sites, [&](const Likeness::Site& site) {
        return site.function.empty() || now.sites[0].function.empty() ||
               std::ranges::count(now.sites, site.function, &Likeness::Site::function) != 0;
    });
}

}  // namespace

std::string function_in(std::string_view place) {
    place = place.substr(0, place.rfind("+0x"));
    for (const char* const suffix : {".cold", ".part.", ".isra.", ".constprop.", " [clone"})
        place = place.substr(0, place.find(suffix));
    return printable(place);
}

Likeness likeness_of(CodeGuide& guide, const CrashRecord& record) {
    // A panic prints its message after its place, and Go a traceback too.
    constexpr std::uint64_t kBranchesSearched = 1 << 18;
    const std::span places =
        std::span(record.places).first(std::min(record.places.size(), kSitesKept));
    WaysThere ways(guide, record, places);
    const std::uint64_t end = record.ending.position;
    if (record.other_ending.empty()) {
        record.trace.play(ways, end - std::min(end, kBranchesSearched), end);
        ways.finish();
    }
    const FailureWords said = read_failure_words(record.standard_error);
    Likeness likeness{record.verdict.title, record.verdict.detail, words_of(record, said),
                      said.is_site_shared};
    for (std::size_t i = 0; i < places.size(); ++i) {
        if (places[i].is_outside()) continue;
        const PlaceName name = guide.name_of(places[i]);
        Likeness::Site& site = likeness.sites.emplace_back(function_in(name.function));
        // A line in a library's header is that of many bugs.
        if (!name.file.empty() && !name.file.starts_with("/usr/") &&
            !name.file.starts_with("/rustc/"))
            site.source = fmt::format("{}:{}", shown(fs::path(name.file).filename()), name.line);
        for (const Location place : ways.ways[i]) {
            if (site.own == site.code.size() &&
                guide.facts_of(place).function == guide.facts_of(places[i]).function)
                ++site.own;
            site.code.push_back(token_of(guide, place));
        }
    }
    return likeness;
}

std::optional<Likeness> recorded_likeness(const fs::path& path) try {
    ModuleSet modules;
    const CrashRecord record = read_crash_record(Spool::of_file(path), path, modules, as_recorded);
    const Symbolizer symbolizer(modules);
    CodeGuide guide(modules, symbolizer);
    guide.adopt(record.names);
    return likeness_of(guide, record);
} catch (const Error&) {
    return std::nullopt;
}

bool are_alike(const Likeness& earlier, const Likeness& now, bool of_one_input) {
    if (kind_of(earlier.verdict) != kind_of(now.verdict)) return false;
    if (!earlier.words.empty() && earlier.words != now.words) return false;
    if (earlier.sites.empty() || now.sites.empty()) return true;
    if (earlier.verdict == "stack overflow") return are_alike_recursions(earlier, now);
    // An assertion's words say more than the code around it does, unless it is a helper's.
    if (earlier.verdict == "abort" && !earlier.words.empty() && !earlier.are_words_shared)
        return true;
    // A record may have a helper's call before the place that counts.
    return std::ranges::any_of(earlier.sites, [&](const Likeness::Site& site) {
        return are_alike_sites(site, now.sites.front(), earlier.detail == now.detail, of_one_input);
    });
}

nlohmann::ordered_json likeness_json(const Likeness& likeness) {
    nlohmann::ordered_json json{{"verdict", likeness.verdict},
                                {"detail", likeness.detail},
                                {"words", likeness.words},
                                {"shared", likeness.are_words_shared},
                                {"sites", nlohmann::ordered_json::array()}};
    for (const Likeness::Site& site : likeness.sites) {
        json["sites"].push_back({{"function", site.function},
                                 {"source", site.source},
                                 {"own", site.own},
                                 {"code", fmt::format("{:04x}", fmt::join(site.code, ""))}});
    }
    return json;
}

Likeness likeness_from(const nlohmann::json& json) {
    constexpr std::size_t kDigits = 4;
    Likeness likeness{json.at("verdict"), json.at("detail"), json.at("words"), json.at("shared")};
    for (const nlohmann::json& each : json.at("sites")) {
        Likeness::Site& site = likeness.sites.emplace_back(each.at("function").get<std::string>());
        const std::string code = each.at("code");
        for (std::size_t at = 0; at + kDigits <= code.size() && site.code.size() < kCodeKept;
             at += kDigits)
            std::from_chars(&code[at], &code[at + kDigits], site.code.emplace_back(), 16);
        site.own = std::min(each.at("own").get<std::size_t>(), site.code.size());
        site.source = each.at("source");
    }
    return likeness;
}

}  // namespace branchfuzz
