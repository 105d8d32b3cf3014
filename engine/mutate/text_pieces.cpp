#include "engine/mutate/text_pieces.h"

#include <cctype>

namespace branchfuzz {
namespace {

class PieceScanner {
public:
    explicit PieceScanner(TextPieces& found) : found_(found), text_(found.text) {}

    void scan() {
        for (std::size_t at = 0; at < text_.size();) {
            const std::size_t end = is_word_byte(text_[at]) ? take_word(at) : take_mark(at);
            if (text_[at] != ' ') before_ = is_word_byte(text_[at]) ? 'a' : text_[at];
            at = end;
        }
        end_value(text_.size());
        add(line, {line_start_, text_.size()}, 0);
    }

private:
    using enum TextPieces::Kind;

    /// A bracket that is open.
    struct Level {
        std::size_t start = 0;
        std::uint8_t opener = 0;
        std::uint8_t before = 0;
        std::size_t value_start = 0;
        std::size_t item_start = 0;
        std::size_t statement_start = 0;
    };

    void add(TextPieces::Kind kind, Stretch place, std::uint8_t context, std::uint8_t more = 0) {
        if (place.size() != 0)
            found_.pieces[kind].push_back({place, static_cast<std::uint16_t>(context << 8 | more)});
    }

    std::size_t take_word(std::size_t start) {
        const bool is_number = std::isdigit(text_[start]) != 0;
        std::size_t end = start;
        while (end < text_.size() && (is_word_byte(text_[end]) || (is_number && text_[end] == '.')))
            ++end;
        add(is_number ? number : word, {start, end}, before_, end < text_.size() ? text_[end] : 0);
        last_word_ = {start, end};
        return end;
    }

    std::size_t take_mark(std::size_t at) {
        if (at < quote_end_) return at + 1;
        switch (const std::uint8_t mark = text_[at]) {
            case '"':
            case '\'': take_quote(at); break;
            case '(':
            case '[':
            case '{': levels_.push_back({at, mark, before_, at + 1, at + 1, at + 1}); break;
            case ')':
            case ']':
            case '}': close_group(at); break;
            case '<': tag_start_ = at; break;
            case '>': close_tag(at); break;
            case ',':
            case ';': close_item(at); break;
            case '\n':
                add(line, {line_start_, at + 1}, text_[line_start_] == ' ' ? ' ' : 0);
                line_start_ = at + 1;
                end_value(at);
                break;
            case '=':
            case ':': levels_.back().value_start = at + 1; break;
            default: break;
        }
        return at + 1;
    }

    void take_quote(std::size_t start) {
        constexpr std::size_t kLongest = 256;
        const std::string_view rest = as_text(text_).substr(start + 1, kLongest);
        const std::size_t size =
            rest.substr(0, rest.find('\n')).find(static_cast<char>(text_[start]));
        if (size == std::string_view::npos) return;
        quote_end_ = start + size + 2;
        add(quoted, {start, quote_end_}, before_);
        if (tag_start_ != kNoTag && last_word_.end + 1 == start && last_word_.start > 0)
            add(attribute, {last_word_.start - 1, quote_end_}, text_[last_word_.start - 1]);
    }

    void end_value(std::size_t at) {
        std::size_t& start = levels_.back().value_start;
        add(value, {start, at}, start > 0 ? text_[start - 1] : 0);
        start = at + 1;
    }

    void close_group(std::size_t at) {
        if (levels_.size() == 1) return;
        end_value(at);
        const Level level = levels_.back();
        levels_.pop_back();
        add(group, {level.start, at + 1}, level.opener, level.before);
    }

    void close_item(std::size_t at) {
        end_value(at);
        Level& level = levels_.back();
        const bool is_statement = text_[at] == ';';
        add(item, {is_statement ? level.statement_start : level.item_start, at + 1},
            is_statement ? 0 : level.opener, text_[at]);
        level.item_start = at + 1;
        if (is_statement) level.statement_start = at + 1;
    }

    void close_tag(std::size_t at) {
        const std::size_t start = std::exchange(tag_start_, kNoTag);
        if (start == kNoTag) return;
        const std::uint8_t first = text_[start + 1];
        add(tag, {start, at + 1}, is_word_byte(first) ? 'a' : first);
        if (first == '/' && !open_tags_.empty()) {
            add(element, {open_tags_.back(), at + 1}, 0);
            open_tags_.pop_back();
        } else if (text_[at - 1] == '/') {
            add(element, {start, at + 1}, 0);
        } else if (is_word_byte(first)) {
            open_tags_.push_back(start);
        }
    }

    static constexpr std::size_t kNoTag = SIZE_MAX;

    TextPieces& found_;
    ByteView text_;
    /// The last mark, or a letter for a word.
    std::uint8_t before_ = 0;
    std::vector<Level> levels_{Level{}};
    std::vector<std::size_t> open_tags_;
    std::size_t tag_start_ = kNoTag;
    std::size_t line_start_ = 0;
    std::size_t quote_end_ = 0;
    Stretch last_word_;
};

}  // namespace

bool looks_like_text(ByteView input) {
    const ByteView start = input.first(std::min<std::size_t>(input.size(), 256));
    const auto plain = std::ranges::count_if(
        start, [](int byte) { return std::isprint(byte) != 0 || std::isspace(byte) != 0; });
    return 4 * plain > 3 * std::ssize(start);
}

TextPieces::TextPieces(ByteView given) : text(given) {
    PieceScanner(*this).scan();
}

}  // namespace branchfuzz
