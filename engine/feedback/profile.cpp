#include "engine/feedback/profile.h"

#include <algorithm>
#include <iterator>

namespace branchfuzz {

std::vector<EdgeIndex> differences(const Profile& first, const Profile& second) {
    if (first.hits == second.hits) return {};
    std::vector<Hit> left = first.hits;
    std::vector<Hit> right = second.hits;
    std::ranges::sort(left);
    std::ranges::sort(right);
    std::vector<Hit> unmatched;
    std::ranges::set_symmetric_difference(left, right, std::back_inserter(unmatched));

    std::vector<EdgeIndex> edges;
    for (const Hit hit : unmatched) {
        if (edges.empty() || edges.back() != hit.edge) edges.push_back(hit.edge);
    }
    return edges;
}

}  // namespace branchfuzz
