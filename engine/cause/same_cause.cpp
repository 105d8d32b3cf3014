#include "engine/cause/same_cause.h"

namespace branchfuzz {
namespace {

using CauseSearcher = std::function<CauseSearch(const CauseRequest&)>;

/// The bytes of an input that its bad value comes from, and then those of what a bad write has
/// written.
struct CauseBytes {
    CauseBytes(const Examination& crash, const CauseSearcher& search)
        : input_size(crash.record.input.size()), detail(crash.record.verdict.detail) {
        const std::optional<Cause> cause = search({crash.record, crash.failed_check, false}).cause;
        if (!cause || cause->is_partial || cause->subject > Cause::Subject::divisor) return;
        is_target = cause->subject == Cause::Subject::target;
        offsets = cause->input_bytes;
        std::ranges::copy(cause->written_bytes, std::back_inserter(offsets));
        std::erase_if(offsets, [&](std::uint32_t offset) { return offset >= input_size; });
        values = values_in(crash.record.input);
    }

    [[nodiscard]] Bytes values_in(ByteView input) const {
        Bytes found;
        for (const std::uint32_t offset : offsets) found.push_back(input[offset]);
        return found;
    }

    /// Whether it has each row of them, anywhere.
    [[nodiscard]] bool may_be_in(ByteView input) const {
        for (std::size_t first = 0, end = 1; first < offsets.size(); first = end++) {
            while (end < offsets.size() && offsets[end] == offsets[end - 1] + 1) ++end;
            if (std::ranges::search(input, std::span(values).subspan(first, end - first)).empty())
                return false;
        }
        return true;
    }

    std::size_t input_size;
    /// That of its verdict, which for a target has the value. An address may move with the heap.
    std::string detail;
    bool is_target = false;
    std::vector<std::uint32_t> offsets;
    Bytes values;
};

}  // namespace

CrashTest same_cause(const Examination& crash, const CauseSearcher& search) {
    // More bytes than this are those of a sum or of a walk through the input, and no value.
    constexpr std::size_t kMostKept = 64;
    CauseBytes kept(crash, search);
    if (kept.values.empty() || kept.values.size() > kMostKept) return nullptr;
    return [=](const Examination& other) mutable {
        // Where nothing has moved, no search is needed.
        const Bytes& input = other.record.input;
        if (input.size() == kept.input_size) return kept.values_in(input) == kept.values;
        if (!kept.may_be_in(input) ||
            (kept.is_target && other.record.verdict.detail != kept.detail))
            return false;
        CauseBytes now(other, search);
        if (now.values != kept.values) return false;
        kept = std::move(now);
        return true;
    };
}

}  // namespace branchfuzz
