#include "engine/cause/same_cause.h"

namespace branchfuzz {
namespace {

/// Those of the bad value, and then those of what a bad write has written.
std::pair<Bytes, Bytes> bytes_of(const Examination& crash,
                                 const std::function<CauseSearch(const CauseRequest&)>& search) {
    const std::optional<Cause> cause = search({crash.record, crash.failed_check, false}).cause;
    if (!cause || cause->is_partial || cause->subject > Cause::Subject::divisor) return {};
    const auto values_at = [&](std::span<const std::uint32_t> offsets) {
        Bytes values;
        for (const std::uint32_t offset : offsets) {
            if (offset < crash.record.input.size()) values.push_back(crash.record.input[offset]);
        }
        return values;
    };
    return {values_at(cause->input_bytes), values_at(cause->written_bytes)};
}

}  // namespace

CrashTest same_cause(const Examination& crash,
                     const std::function<CauseSearch(const CauseRequest&)>& search) {
    // More bytes than this are those of a sum or of a walk through the input, and no value.
    constexpr std::size_t kMostKept = 64;
    const std::pair<Bytes, Bytes> kept = bytes_of(crash, search);
    const std::size_t count = kept.first.size() + kept.second.size();
    if (count == 0 || count > kMostKept) return nullptr;
    return [=](const Examination& other) { return bytes_of(other, search) == kept; };
}

}  // namespace branchfuzz
