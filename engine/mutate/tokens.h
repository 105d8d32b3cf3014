#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <set>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// The words that a campaign's mutators put into inputs. Thread-safe.
class Tokens {
public:
    /// Where a token comes from. The last is what a server has said.
    enum class Source : std::uint8_t { user, compare, module, response };
    /// Those of each source. They never change, so a batch of mutants takes no lock.
    using Lists = std::array<std::shared_ptr<const std::vector<Bytes>>, 4>;

    explicit Tokens(std::vector<Bytes> users = {}) : tokens_{std::move(users)} {}

    /// A source keeps a few thousand. Of those from compares and responses it keeps the latest, and
    /// each once.
    void add(Source source, ByteView token);
    [[nodiscard]] Lists lists();
    /// Those from compares, oldest first.
    [[nodiscard]] std::vector<Bytes> learned() {
        return *lists()[static_cast<std::size_t>(Source::compare)];
    }

private:
    std::mutex mutex_;
    std::array<std::vector<Bytes>, 4> tokens_;
    std::array<std::set<Bytes>, 4> known_;
    /// Null where the source has changed.
    Lists lists_;
};

}  // namespace branchfuzz
