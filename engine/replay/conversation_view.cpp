#include "engine/replay/conversation_view.h"

#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

bool is_message(const Utterance& each) {
    return each.is_ours && !each.is_close;
}

/// As in a C string.
std::string escaped(std::uint8_t byte) {
    constexpr std::string_view kSpecial = "\r\n\t\\";
    constexpr std::string_view kLetters = "rnt\\";
    if (const std::size_t at = kSpecial.find(static_cast<char>(byte)); at != std::string_view::npos)
        return {'\\', kLetters[at]};
    return byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte))
                                      : fmt::format("\\x{:02x}", byte);
}

std::vector<std::string> lines_of(const Utterance& said) {
    constexpr std::size_t kWidth = 88;
    constexpr std::size_t kMostLines = 16;
    if (said.is_close) return {"(closes)"};
    if (said.size == 0) return {"(empty)"};
    std::vector<std::string> lines;
    std::size_t shown = 0;
    for (bool has_ended = true; shown < said.bytes.size(); ++shown) {
        if (has_ended && lines.size() == kMostLines) break;
        if (has_ended) lines.emplace_back();
        lines.back() += escaped(said.bytes[shown]);
        has_ended = said.bytes[shown] == '\n' || lines.back().size() >= kWidth;
    }
    if (shown < said.size)
        lines.push_back(
            fmt::format("({})", count_of(said.size - shown, "more byte", "more bytes")));
    return lines;
}

}  // namespace

std::string last_message_text(const Outcome& outcome) {
    const Conversation& all = outcome.conversation;
    if (all.empty() || outcome.kind == Outcome::Kind::exited) return {};
    const auto count = std::ranges::count_if(all, is_message);
    const auto is_our_close = [](const Utterance& each) { return each.is_ours && each.is_close; };
    if (std::ranges::any_of(all, is_our_close))
        return fmt::format("at the close, after {}", count_of(count, "message", "messages"));
    return count == 0 ? "before the first message" : fmt::format("on message {}", count);
}

void write_conversation(const CrashRecord& record, Output& out) {
    constexpr std::size_t kMostShown = 200;
    const Conversation& all = record.outcome.conversation;
    if (all.empty()) return;
    out.print("\nConversation with the {} program (> to it, < from it):\n",
              record.native ? "untouched" : "traced");
    if (all.size() > kMostShown)
        out.print("      ({})\n",
                  count_of(all.size() - kMostShown, "earlier piece", "earlier pieces"));
    std::size_t number = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
        std::string label = is_message(all[i]) ? std::to_string(++number) : "";
        if (i + kMostShown < all.size()) continue;
        for (const std::string& line : lines_of(all[i]))
            out.print("  {:>3} {} {}\n", std::exchange(label, ""), all[i].is_ours ? '>' : '<',
                      line);
    }
}

}  // namespace branchfuzz
