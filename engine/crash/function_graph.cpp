#include "engine/crash/function_graph.h"

#include <cstring>

namespace branchfuzz {
namespace {

/// Only the calls of a function as small as this, and so deep, are looked into.
constexpr std::size_t kSmallFunction = 400;
constexpr int kDeepestLook = 6;

bool is_name_of_no_return(std::string_view name) {
    constexpr std::array<std::string_view, 26> kNames{"abort",
                                                      "exit",
                                                      "_exit",
                                                      "_Exit",
                                                      "quick_exit",
                                                      "err",
                                                      "errx",
                                                      "verr",
                                                      "verrx",
                                                      "__assert_fail",
                                                      "__assert",
                                                      "__assert_perror_fail",
                                                      "__chk_fail",
                                                      "__fortify_fail",
                                                      "__stack_chk_fail",
                                                      "longjmp",
                                                      "_longjmp",
                                                      "siglongjmp",
                                                      "__longjmp_chk",
                                                      "pthread_exit",
                                                      "_Unwind_Resume",
                                                      "__cxa_rethrow",
                                                      "__cxa_bad_cast",
                                                      "__cxa_bad_typeid",
                                                      "std::terminate()",
                                                      "_assert"};
    return std::ranges::count(kNames, name) != 0 || name.starts_with("__cxa_throw") ||
           name.starts_with("std::__throw_") || name.starts_with("std::rethrow_exception");
}

}  // namespace

bool FunctionGraph::can_return() const {
    return is_partial ||
           std::ranges::any_of(nodes, [](const auto& entry) { return entry.second.returns; });
}

std::set<std::uint32_t> FunctionGraph::bound_for(std::uint32_t site) const {
    std::multimap<std::uint32_t, std::uint32_t> predecessors;
    std::vector<std::uint32_t> other_ends;
    for (const auto& [offset, node] : nodes) {
        if (node.successors.empty() && offset != site) other_ends.push_back(offset);
        for (const std::uint32_t next : node.successors) {
            predecessors.emplace(next, offset);
            if (!nodes.contains(next)) other_ends.push_back(next);
        }
    }
    const auto leading_to = [&](std::vector<std::uint32_t> pending) {
        std::set<std::uint32_t> found;
        while (!pending.empty()) {
            const std::uint32_t offset = pending.back();
            pending.pop_back();
            if (!found.insert(offset).second) continue;
            const auto [first, last] = predecessors.equal_range(offset);
            for (auto each = first; each != last; ++each) pending.push_back(each->second);
        }
        return found;
    };
    std::set<std::uint32_t> bound = leading_to({site});
    for (const std::uint32_t offset : leading_to(other_ends)) bound.erase(offset);
    return bound;
}

FunctionGraph FunctionReader::read(const std::vector<Location>& roots, std::uint32_t last) {
    constexpr std::size_t kMostInstructions = 20'000;
    return read(roots, last, kMostInstructions);
}

FunctionGraph FunctionReader::read(std::vector<Location> roots, std::uint32_t last,
                                   std::size_t most) {
    FunctionGraph graph;
    while (!roots.empty() && graph.nodes.size() < most) {
        const Location place = roots.back();
        roots.pop_back();
        if (graph.nodes.contains(place.offset)) continue;
        FunctionGraph::Node node = read_node(place);
        if (place.offset == last) node = {static_cast<const Instruction&>(node)};
        for (const std::uint32_t next : node.successors) roots.push_back(place.with_offset(next));
        graph.nodes.emplace(place.offset, std::move(node));
    }
    graph.is_partial = !roots.empty();
    return graph;
}

FunctionGraph::Node FunctionReader::read_node(Location place) {
    FunctionGraph::Node node{instruction_at(guide_.image_of(place), place.offset)};
    switch (node.flow) {
        case Flow::onward: node.successors = {node.end()}; break;
        case Flow::conditional: node.successors = {node.target, node.end()}; break;
        case Flow::jump: node.successors = {node.target}; break;
        case Flow::call:
        case Flow::indirect_call:
            if (!ends_function(place) && !leads_to_no_return(place)) node.successors = {node.end()};
            break;
        case Flow::indirect_jump: node.returns = !leads_to_no_return(place); break;
        case Flow::ret: node.returns = true; break;
        case Flow::trap: node.returns = node.length == 0; break;
    }
    return node;
}

/// Whether only padding lies between the call and the next function.
bool FunctionReader::ends_function(Location call) {
    const CodeImage& image = guide_.image_of(call);
    Instruction next = instruction_at(image, instruction_at(image, call.offset).end());
    while (next.is_padding && image.function_start(next.offset) != next.offset)
        next = instruction_at(image, next.end());
    return image.function_start(next.offset) == next.offset;
}

Location FunctionReader::callee_at(Location site) {
    const Instruction branch = instruction_at(guide_.image_of(site), site.offset);
    if (!branch.reads_slot())
        return branch.target != kNone ? site.with_offset(branch.target) : Location{};
    // Rust calls its own functions through such words.
    const std::optional<std::uint32_t> target =
        guide_.target_of_slot(site.with_offset(branch.target));
    return target ? site.with_offset(*target) : Location{};
}

bool FunctionReader::leads_to_no_return(Location site) {
    const Location callee = callee_at(site);
    return is_name_of_no_return(demangle(guide_.callee_of({.site = site, .callee = callee}))) ||
           (!callee.is_outside() && never_returns(callee));
}

// A function that is known to its compiler not to return has no RET. Any other is one only if it
// always calls one, which is taken to be so only for small ones.
bool FunctionReader::never_returns(Location function) {
    if (const auto known = never_returns_.find(function); known != never_returns_.end())
        return known->second;
    if (depth_ >= kDeepestLook) return false;
    never_returns_[function] = false;
    const int depth = std::exchange(depth_, kDeepestLook);
    FunctionGraph graph = read({function}, kNone, 4 * kSmallFunction);
    depth_ = depth + 1;
    if (graph.can_return() && graph.nodes.size() <= kSmallFunction)
        graph = read({function}, kNone, kSmallFunction);
    depth_ = depth;
    return never_returns_[function] = !graph.can_return();
}

}  // namespace branchfuzz
