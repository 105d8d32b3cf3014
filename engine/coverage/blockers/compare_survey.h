#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "tracer/model/tracer.h"

namespace branchfuzz {

/// The first few different values that one operand has had.
template <typename Value>
struct SeenValues {
    static constexpr std::size_t kMost = 8;

    void add(const Value& value) {
        if (std::ranges::count(values, value) != 0) return;
        has_more = values.size() == kMost;
        if (!has_more) values.push_back(value);
    }

    std::vector<Value> values;
    bool has_more = false;
};

/// What one compare, or one call with two pointers, was given over several runs.
struct SeenOperands {
    std::array<SeenValues<std::uint64_t>, 2> numbers;
    /// Each up to the call's length, or else to a zero byte.
    std::array<SeenValues<Bytes>, 2> strings;
    /// One input has given that operand other values than another has. Addresses do not count.
    std::array<bool, 2> varies{};
};

/// Which values are likely to be pointers.
struct AddressRange {
    [[nodiscard]] bool holds(std::uint64_t value, unsigned width) const {
        return width == sizeof value && value >= lowest && value >> 47 == 0;
    }

    /// Only a program that has a fixed address has memory below this.
    std::uint64_t lowest = std::uint64_t{1} << 32;
};

/// Collects the operands at some places from the runs of a tracer that logs compares.
class CompareSurvey final : public TraceSink {
public:
    enum class Purpose : std::uint8_t {
        corpus,
        /// An input that is not in the corpus. It can show that an operand varies, but its values
        /// are not kept.
        probe,
        /// The only input so far, once more. What varies even so, as a clock does, shows nothing.
        repeat,
    };

    explicit CompareSurvey(AddressRange addresses) : addresses_(addresses) {}

    /// `takes_length` says that the third argument of a call is one.
    void watch(Location place, bool takes_length = false) {
        sites_[place].takes_length = takes_length;
    }
    void run(Tracer& tracer, ByteView input, Duration timeout, Purpose purpose);
    /// `place` must be watched.
    SeenOperands& at(Location place) { return sites_.at(place).seen; }

    [[nodiscard]] Wants wants() const override { return Wants::compares(); }
    void on_compares(Compares&& compares) override;
    bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                    const EdgeCounts& /*counts*/) override {
        return true;
    }

private:
    /// For each operand, a hash of the set of its values in one run.
    using Digests = std::array<std::uint64_t, 2>;

    struct Site {
        SeenOperands seen;
        std::optional<Digests> first;
        bool is_unstable = false;
        bool takes_length = false;
    };

    template <typename Entry, typename Add>
    void take(const std::vector<Entry>& entries, Add add);

    AddressRange addresses_;
    std::map<Location, Site> sites_;
    /// By the tracer's number; null for one that is not watched.
    std::vector<Site*> numbered_;
    Purpose purpose_ = Purpose::corpus;
};

}  // namespace branchfuzz
