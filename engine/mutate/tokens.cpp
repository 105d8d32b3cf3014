#include "engine/mutate/tokens.h"

namespace branchfuzz {

void Tokens::add(Source source, ByteView token) {
    constexpr std::size_t kMostTokens = 8192;
    const std::scoped_lock held(mutex_);
    std::vector<Bytes>& tokens = tokens_[static_cast<std::size_t>(source)];
    if (source == Source::compare || source == Source::response) {
        std::set<Bytes>& known = known_[static_cast<std::size_t>(source)];
        if (!known.emplace(token.begin(), token.end()).second) return;
        if (tokens.size() == kMostTokens) {
            known.erase(tokens.front());
            tokens.erase(tokens.begin());
        }
    }
    if (tokens.size() < kMostTokens) tokens.emplace_back(token.begin(), token.end());
    lists_[static_cast<std::size_t>(source)].reset();
}

Tokens::Lists Tokens::lists() {
    const std::scoped_lock held(mutex_);
    for (std::size_t source = 0; source < lists_.size(); ++source) {
        if (!lists_[source])
            lists_[source] = std::make_shared<const std::vector<Bytes>>(tokens_[source]);
    }
    return lists_;
}

}  // namespace branchfuzz
