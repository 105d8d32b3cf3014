#include "tracer/runtime/check/routines.h"

#include <bitset>
#include <cstring>

namespace branchfuzz::runtime::check {
namespace {

using Shape = Routine::Shape;

constexpr std::uint64_t kUnbounded = std::uint64_t{1} << 48;

/// At most `most` bytes from `start` that can be read; none if it cannot be.
std::string_view readable_at(Address start, std::uint64_t most) {
    std::uint8_t byte = 0;
    if (most == 0 || !read_guest(start, byte)) return {};
    return {reinterpret_cast<const char*>(start),
            std::min(most, abi::page_floor(start) + abi::kPageSize - start)};
}

/// How many of `most` bytes are read, if `find(piece)` gives the position of the last.
template <typename Find>
std::uint64_t scan(Address start, std::uint64_t most, Find find) {
    std::uint64_t done = 0;
    for (std::string_view piece; !(piece = readable_at(start + done, most - done)).empty();
         done += piece.size()) {
        if (const std::size_t at = find(piece); at < piece.size()) return done + at + 1;
    }
    return done;
}

/// The same for characters of `unit` bytes, up to the first at which `is_last(value)`.
template <typename IsLast>
std::uint64_t scan_each(Address start, std::uint64_t most, unsigned unit, IsLast is_last) {
    std::uint64_t done = 0;
    std::uint32_t value = 0;
    return scan(start, most, [&](std::string_view piece) {
        for (std::size_t at = 0; at < piece.size(); ++at) {
            value = value >> 8 | std::uint32_t{static_cast<std::uint8_t>(piece[at])}
                                     << (8 * unit - 8);
            ++done;
            if ((done & (unit - 1)) == 0 && is_last(value)) return at;
        }
        return piece.size();
    });
}

/// How many bytes a routine reads through its first two arguments.
struct Reads {
    std::uint64_t first = 0;
    std::uint64_t second = 0;
};

class RoutineCall {
public:
    RoutineCall(const Routine& routine, Thread& thread)
        : routine_(routine),
          first_(thread[Reg::rdi]),
          second_(thread[Reg::rsi]),
          most_(routine.bound == Reg::none
                    ? kUnbounded
                    : std::min(thread[routine.bound], kUnbounded) * routine.unit) {}

    [[nodiscard]] std::uint64_t most() const { return most_; }
    [[nodiscard]] Reads measure() const;

private:
    [[nodiscard]] std::uint64_t find(Address start, std::uint32_t value, bool stops_at_end) const;
    [[nodiscard]] std::uint64_t find_back() const;
    [[nodiscard]] std::uint64_t compare() const;
    [[nodiscard]] Reads search() const;
    [[nodiscard]] Reads span() const;

    const Routine& routine_;
    Address first_;
    Address second_;
    std::uint64_t most_;
};

Reads RoutineCall::measure() const {
    const auto value = static_cast<std::uint32_t>(second_);
    switch (routine_.shape) {
        case Shape::to_end: return {find(first_, 0, false)};
        case Shape::to_value: return {find(first_, value, false)};
        case Shape::to_either: return {find(first_, value, true)};
        case Shape::back_to_value: return {find_back()};
        case Shape::copy_string: return {0, find(second_, 0, false)};
        case Shape::append: return {string_size_at(first_), find(second_, 0, false)};
        case Shape::search: return search();
        case Shape::span:
        case Shape::span_others: return span();
        default: {
            const std::uint64_t size = compare();
            return {size, size};
        }
    }
}

std::uint64_t RoutineCall::find(Address start, std::uint32_t value, bool stops_at_end) const {
    if (routine_.unit != 1) {
        return scan_each(start, most_, routine_.unit, [&](std::uint32_t each) {
            return each == value || (stops_at_end && each == 0);
        });
    }
    return scan(start, most_, [&](std::string_view piece) {
        const std::size_t at = piece.find(static_cast<char>(value));
        return stops_at_end ? std::min(at, piece.substr(0, at).find('\0')) : at;
    });
}

std::uint64_t RoutineCall::find_back() const {
    std::uint64_t done = 0;
    while (done < most_) {
        const Address end = first_ + most_ - done;
        const Address start = std::max(first_, abi::page_floor(end - 1));
        const std::string_view piece = readable_at(start, end - start);
        const std::size_t at = piece.rfind(static_cast<char>(second_));
        if (piece.empty() || at < piece.size())
            return done + (piece.empty() ? 0 : piece.size() - at);
        done += piece.size();
    }
    return done;
}

std::uint64_t RoutineCall::compare() const {
    const auto folded = [&](char letter) {
        const bool is_capital =
            routine_.shape == Shape::compare_folded && letter >= 'A' && letter <= 'Z';
        return is_capital ? letter + ('a' - 'A') : letter;
    };
    const bool stops_at_end = routine_.shape != Shape::compare_memory;
    const unsigned unit = routine_.unit;
    std::uint64_t done = 0;
    for (unsigned zeroes = 0;;) {
        const std::string_view left = readable_at(first_ + done, most_ - done);
        const std::string_view right = readable_at(second_ + done, left.size());
        if (right.empty()) return done;
        for (std::size_t at = 0; at < right.size(); ++at) {
            zeroes = left[at] == 0 ? zeroes + 1 : 0;
            ++done;
            if (folded(left[at]) != folded(right[at]) ||
                (stops_at_end && zeroes >= unit && (done & (unit - 1)) == 0))
                return done;
        }
    }
}

Reads RoutineCall::search() const {
    const std::uint64_t needle_size = string_size_at(second_);
    if (needle_size <= 1) return {0, needle_size};
    const std::string_view needle(reinterpret_cast<const char*>(second_), needle_size - 1);
    for (std::uint64_t most = 256;; most *= 2) {
        const std::uint64_t size = scan(first_, most, [](auto piece) { return piece.find('\0'); });
        const std::string_view text(reinterpret_cast<const char*>(first_), size);
        const void* const found = memmem(text.data(), size, needle.data(), needle.size());
        if (found != nullptr) return {abi::to_word(found) + needle.size() - first_, needle_size};
        if (size < most || text.back() == '\0') return {size, needle_size};
    }
}

Reads RoutineCall::span() const {
    std::bitset<256> members;
    const std::uint64_t set_size = scan_each(second_, most_, 1, [&](std::uint32_t each) {
        members.set(each);
        return each == 0;
    });
    const bool is_last_a_member = routine_.shape == Shape::span_others;
    return {scan_each(
                first_, most_, 1,
                [&](std::uint32_t each) { return each == 0 || members[each] == is_last_a_member; }),
            set_size};
}

/// Whether a short string ends before any byte of it has a shade. It reads only aligned words, and
/// only in the string's first page.
bool is_plain_string(Address start) {
    constexpr std::uint64_t kLongest = 128;
    constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;
    if (!is_in_heap_window(start)) return true;
    if (Heap::may_be_hole(start)) return false;
    const Address end =
        std::min(Heap::part_of(start, kLongest).end, abi::page_floor(start) + abi::kPageSize);
    std::uint64_t before = low_bits(8 * (start % 8));
    for (Address at = start - (start % 8); at < end && start < end; at += 8, before = 0) {
        std::uint64_t text = 0;
        std::uint64_t shades = 0;
        std::memcpy(&text, reinterpret_cast<void*>(at), sizeof text);
        std::memcpy(&shades, shade_of(at), sizeof shades);
        text |= before;
        const std::uint64_t zeroes = (text - kEachByte) & ~text & (kEachByte << 7);
        if ((shades & ~before & (zeroes ^ (zeroes - 1))) != 0) return false;
        if (zeroes != 0) return true;
    }
    return false;
}

bool is_plain_memory(Address start, std::uint64_t size) {
    constexpr std::uint64_t kLongest = 256;
    const Range range = Heap::part_of(start, size);
    return range.size() <= kLongest && first_shaded(range) == range.end;
}

void check_string_store(const Routine& routine, const RoutineCall& call, const Reads& reads,
                        const Inspector& inspector) {
    const Address from = inspector.thread[Reg::rsi];
    Address to = inspector.thread[Reg::rdi];
    std::uint64_t size = reads.second;
    if (routine.shape == Shape::append) {
        char last = 0;
        to += reads.first - 1;
        if (size == 0 || (read_guest(from + size - 1, last) && last != 0)) ++size;
    } else if (routine.bound != Reg::none) {
        size = call.most();
    }
    inspector.write(to, size);
    if (is_in_heap_window(to) && Range{to, to + size}.overlaps({from, from + reads.second}))
        inspector.report_lesser(Inspector::Kind::overlap, {to, to + size});
}

}  // namespace

constexpr std::array<Routine, abi::kRoutineNames.size()> kRoutines{{
    {"memcpy", Shape::copy, Reg::rdx},
    {"mempcpy", Shape::copy, Reg::rdx},
    {"memset", Shape::fill, Reg::rdx},
    {"memcmp", Shape::compare_memory, Reg::rdx},
    {"strlen", Shape::to_end},
    {"strnlen", Shape::to_end, Reg::rsi},
    {"strchr", Shape::to_either},
    {"strchrnul", Shape::to_either},
    {"strrchr", Shape::to_end},
    {"memchr", Shape::to_value, Reg::rdx},
    {"rawmemchr", Shape::to_value},
    {"memrchr", Shape::back_to_value, Reg::rdx},
    {"strcmp", Shape::compare},
    {"strncmp", Shape::compare, Reg::rdx},
    {"strcasecmp", Shape::compare_folded},
    {"strncasecmp", Shape::compare_folded, Reg::rdx},
    {"strcpy", Shape::copy_string},
    {"stpcpy", Shape::copy_string},
    {"strncpy", Shape::copy_string, Reg::rdx},
    {"stpncpy", Shape::copy_string, Reg::rdx},
    {"strcat", Shape::append},
    {"strncat", Shape::append, Reg::rdx},
    {"strstr", Shape::search},
    {"strspn", Shape::span},
    {"strcspn", Shape::span_others},
    {"strpbrk", Shape::span_others},
    {"wmemset", Shape::fill, Reg::rdx, 4},
    {"wmemcmp", Shape::compare_memory, Reg::rdx, 4},
    {"wcslen", Shape::to_end, Reg::none, 4},
    {"wcsnlen", Shape::to_end, Reg::rsi, 4},
    {"wcschr", Shape::to_either, Reg::none, 4},
    {"wcsrchr", Shape::to_end, Reg::none, 4},
    {"wmemchr", Shape::to_value, Reg::rdx, 4},
    {"wcscmp", Shape::compare, Reg::none, 4},
    {"wcsncmp", Shape::compare, Reg::rdx, 4},
    {"wcscpy", Shape::copy_string, Reg::none, 4},
}};

static_assert(std::ranges::equal(kRoutines, abi::kRoutineNames, {}, &Routine::name));

std::uint64_t string_size_at(Address start) {
    return scan(start, kUnbounded, [](std::string_view piece) { return piece.find('\0'); });
}

bool is_plain_call(const Routine& routine, Thread& thread) {
    const Address first = thread[Reg::rdi];
    const Address second = thread[Reg::rsi];
    const std::uint64_t bound = routine.bound != Reg::none ? thread[routine.bound] : kUnbounded;
    if (routine.unit != 1 || bound == 0) return false;
    switch (routine.shape) {
        case Shape::copy:
        case Shape::compare_memory:
            return is_plain_memory(first, bound) && is_plain_memory(second, bound);
        case Shape::fill: return is_plain_memory(first, bound);
        case Shape::to_end:
        case Shape::to_either: return is_plain_string(first);
        case Shape::compare:
        case Shape::compare_folded: return is_plain_string(first) && is_plain_string(second);
        default: return false;
    }
}

void check_routine(const Routine& routine, const Inspector& inspector) {
    Thread& thread = inspector.thread;
    const Address first = thread[Reg::rdi];
    const Address second = thread[Reg::rsi];
    if (!is_in_heap_window(first) && !is_in_heap_window(second) && !inspector.is_following) return;

    const RoutineCall call(routine, thread);
    inspector.use(routine.bound, Inspector::Kind::uninitialised_branch);
    if (call.most() == 0) return;
    inspector.use(Reg::rdi, Inspector::Kind::uninitialised_address);
    if (routine.shape == Shape::copy) return inspector.copy(first, second, thread[Reg::rdx]);
    if (routine.shape == Shape::fill) return inspector.write(first, call.most());

    Reads reads = call.measure();
    const auto start_of_first = [&] {
        return routine.shape == Shape::back_to_value ? first + call.most() - reads.first : first;
    };
    // Fresh bytes have now become zeroes, and may end the string.
    const bool has_changed = inspector.use(start_of_first(), reads.first);
    if (inspector.use(second, reads.second) || has_changed) reads = call.measure();
    inspector.access(start_of_first(), reads.first, false);
    inspector.access(second, reads.second, false);
    if (routine.shape == Shape::copy_string || routine.shape == Shape::append)
        check_string_store(routine, call, reads, inspector);
}

}  // namespace branchfuzz::runtime::check
