#include "engine/mutate/byte_mutator.h"

#include "engine/mutate/input_size.h"
#include "engine/mutate/text_pieces.h"

namespace branchfuzz {

void ByteMutator::mutate(const Parent& parent, std::span<const Parent> donors,
                         std::vector<Mutant>& mutants) {
    // The target's checks of sizes and sums are to be tested too.
    constexpr std::size_t kOddsOfNoLayout = 16;
    lists_ = tokens_.lists();
    for (Mutant& mutant : mutants) {
        if (parent.data.size() > kLargestSmallInput) {
            change_window(parent.data, donors, mutant);
        } else {
            mutant.assign(parent.data, parent.layout);
            if (!parent.layout.fields.empty() && random_.one_in(kOddsOfNoLayout))
                mutant.layout.fields.clear();
            change_often(mutant, donors);
        }
        complete(mutant, parent, largest_);
    }
}

void ByteMutator::change_often(Mutant& mutant, std::span<const Parent> donors) {
    const bool is_deep = depth_ == Depth::deep;
    for (std::size_t left = is_deep ? 3 + random_.small(61) : 1 + random_.below(4); left > 0;
         --left) {
        if (mutant.data.empty()) mutant.data.push_back(any_byte());
        // Many insertions and splices would leave nothing of the parent.
        is_deep && !random_.one_in(4) ? change_in_place(mutant.data) : change(mutant, donors);
        mutant.truncate(largest_);
    }
}

void ByteMutator::change_window(ByteView parent, std::span<const Parent> donors, Mutant& mutant) {
    // Headers and indexes lie at the two ends.
    const std::size_t last = parent.size() - kWindowSize;
    const std::size_t start = random_.one_in(2) ? random_.below(last + 1) : random_.below(2) * last;
    mutant.assign(parent.subspan(start, kWindowSize), {});
    change_often(mutant, donors);
    mutant.data = Patch{start, kWindowSize, std::move(mutant.data)}.applied_to(parent);
}

void ByteMutator::change(Mutant& mutant, std::span<const Parent> donors) {
    if (const Bytes* token = choose_token()) {
        random_.one_in(3) ? replace_word(mutant, *token) : place(mutant, *token);
    } else if (!donors.empty() && random_.one_in(5)) {
        splice(mutant, random_.pick(donors).data);
    } else if (random_.one_in(16)) {
        change_digits(mutant);
    } else if (random_.below(5) < 2) {
        change_size(mutant);
    } else {
        change_in_place(mutant.data);
    }
}

void ByteMutator::change_in_place(Bytes& data) {
    const std::size_t at = random_.below(data.size());
    switch (random_.below(7)) {
        case 0:
        case 1: data[at] = any_byte(); break;
        case 2: data[at] ^= 1 << random_.below(8); break;
        case 3: std::swap(data[at], data[std::min(at + random_.small(8), data.size() - 1)]); break;
        case 4: {
            const std::size_t from = random_.below(data.size());
            std::memmove(&data[at], &data[from], random_.small(data.size() - std::max(at, from)));
            break;
        }
        default: change_number(data);
    }
}

void ByteMutator::change_size(Mutant& mutant) {
    const std::size_t size = mutant.data.size();
    const std::size_t at = random_.below(size);
    // Inputs grow slowly, since each byte makes every other less likely to be mutated.
    const std::size_t most = 32 + (size / 4);
    switch (random_.below(5)) {
        case 0: piece_.assign(1, any_byte()); break;
        case 1:
            piece_.assign(1 + random_.below(std::min<std::size_t>(most, 128)), any_byte());
            break;
        case 2:
            piece_.assign(&mutant.data[at],
                          &mutant.data[at] + random_.small(std::min(most, size - at)));
            break;
        default: return mutant.erase({at, at + random_.small(size - at)});
    }
    mutant.insert(random_.below(size + 1), piece_);
}

/// Makes a step, or writes a number that tends to lie on a boundary, where a field could be.
void ByteMutator::change_number(Bytes& data) {
    const Encoding encoding{std::size_t{1} << random_.below(random_.one_in(8) ? 4 : 3),
                            random_.one_in(2)};
    if (data.size() < encoding.size) return;
    std::size_t at = random_.below(data.size() - encoding.size + 1);
    if (!random_.one_in(3)) at -= at % encoding.size;
    const std::uint64_t old = encoding.load(&data[at]);
    const std::uint64_t power = std::uint64_t{2} << random_.below(8 * encoding.size);
    const std::array<std::uint64_t, 6> values{
        old + random_.small(16), old - random_.small(16),  random_.small(48) - 1,
        random_.below(48),       power - random_.below(2), random_.one_in(2) ? data.size() : -old};
    encoding.store(random_.pick(values), &data[at]);
}

void ByteMutator::change_digits(Mutant& mutant) {
    constexpr std::string_view kDigits = "0123456789";
    constexpr std::size_t kReach = 256;
    const std::size_t from = random_.below(mutant.data.size());
    const std::string_view text = as_text(mutant.data).substr(from, kReach);
    const std::size_t start = text.find_first_of(kDigits);
    if (start == std::string_view::npos) return change_in_place(mutant.data);
    const std::string_view digits =
        text.substr(start, text.find_first_not_of(kDigits, start) - start);
    std::uint64_t old = 0;
    for (const char digit : digits) old = (old * 10) + (digit - '0');
    const std::array<std::uint64_t, 6> values{
        old + 1,
        old - 1,
        old * 2,
        old / 2,
        random_.small(1 << 16),
        (std::uint64_t{1} << random_.below(64)) - random_.below(2)};
    mutant.replace(from + start, digits.size(),
                   as_bytes(std::to_string(static_cast<std::int64_t>(random_.pick(values)))));
}

void ByteMutator::splice(Mutant& mutant, ByteView donor) {
    if (donor.empty()) return;
    const ByteView tail = donor.subspan(random_.below(donor.size()));
    // Short pieces are the likelier.
    const ByteView piece = tail.first(1 + random_.below(1 + random_.below(tail.size())));
    if (random_.one_in(2)) return place(mutant, piece);
    // Binary formats hold offsets, so it keeps its position where it can.
    const std::size_t size = mutant.data.size();
    const std::size_t position = donor.size() - tail.size();
    const std::size_t at = position <= size ? position : random_.below(size + 1);
    random_.one_in(3) ? mutant.replace(at, piece.size(), piece) : mutant.replace(at, size, tail);
}

/// Puts `word` in place of the letters and digits around some position.
void ByteMutator::replace_word(Mutant& mutant, ByteView word) {
    const Bytes& data = mutant.data;
    const auto is_in_word = [&](std::size_t at) {
        return at < data.size() && is_word_byte(data[at]);
    };
    std::size_t start = random_.below(data.size() + 1);
    std::size_t end = start;
    while (is_in_word(start - 1)) --start;
    while (is_in_word(end)) ++end;
    mutant.replace(start, end - start, word);
}

/// Inserts the piece somewhere, or writes it over what is there.
void ByteMutator::place(Mutant& mutant, ByteView piece) {
    const std::size_t at = random_.below(mutant.data.size() + 1);
    mutant.replace(at, random_.below(2) * piece.size(), piece);
}

/// Mostly none.
const Bytes* ByteMutator::choose_token() {
    constexpr std::array<std::size_t, 4> kOdds{4, 12, 16, 16};
    for (std::size_t source = 0; source < lists_.size(); ++source) {
        if (!lists_[source]->empty() && random_.one_in(kOdds[source]))
            return &random_.pick(*lists_[source]);
    }
    return nullptr;
}

std::uint8_t ByteMutator::any_byte() {
    using namespace std::string_view_literals;
    constexpr std::string_view kTelling =
        "\0\0\x01\x7f\x80\xff\xff\n \"'\\%&#<>()[]{}:;,.-+*/=?!@0Aa"sv;
    return random_.one_in(2) ? random_.below(256) : random_.pick(kTelling);
}

}  // namespace branchfuzz
