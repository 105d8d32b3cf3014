#include "engine/coverage/baseline/coverage_change.h"

#include <algorithm>
#include <map>

namespace branchfuzz {
namespace {

using ModuleTest = bool (*)(const OutlinedModule&, const OutlinedModule&);

bool is_same_build(const OutlinedModule& before, const OutlinedModule& now) {
    return !now.identity.empty() && before.identity == now.identity;
}

bool has_same_name(const OutlinedModule& before, const OutlinedModule& now) {
    return before.name == now.name;
}

/// As libz.so.1.2.13 and libz.so.1.3 are.
bool is_same_library(const OutlinedModule& before, const OutlinedModule& now) {
    const auto stem = [](const std::string& name) { return name.substr(0, name.find(".so.")); };
    return stem(before.name) == stem(now.name);
}

bool is_program_module(const OutlinedModule& module) {
    return module.name.find(".so") == std::string::npos && !module.name.ends_with(".dll");
}

bool are_both_programs(const OutlinedModule& before, const OutlinedModule& now) {
    return is_program_module(before) && is_program_module(now);
}

ModuleChange::Comparison comparison_for(const ModuleChange& pair) {
    using enum ModuleChange::Comparison;
    if (pair.before == nullptr) return only_now;
    if (pair.now == nullptr) return only_in_baseline;
    if (!is_same_build(*pair.before, *pair.now)) return names;
    return pair.before->blocks && pair.now->blocks ? blocks : functions;
}

std::vector<ModuleChange> pair_modules(const ReachedCode& before, const ReachedCode& now) {
    std::vector<ModuleChange> pairs;
    std::vector<const OutlinedModule*> left;
    pairs.reserve(now.modules.size() + before.modules.size());
    left.reserve(before.modules.size());
    for (const OutlinedModule& module : now.modules) pairs.push_back({nullptr, &module});
    for (const OutlinedModule& module : before.modules) left.push_back(&module);

    std::vector<ModuleTest> tests{is_same_build, has_same_name, is_same_library};
    // A lone program may have its version in its name.
    if (std::ranges::count_if(before.modules, is_program_module) == 1 &&
        std::ranges::count_if(now.modules, is_program_module) == 1)
        tests.push_back(are_both_programs);
    for (const ModuleTest test : tests) {
        for (ModuleChange& pair : pairs) {
            const auto found = std::ranges::find_if(
                left, [&](const OutlinedModule* each) { return test(*each, *pair.now); });
            if (pair.before != nullptr || found == left.end()) continue;
            pair.before = *found;
            left.erase(found);
        }
    }
    for (const OutlinedModule* module : left) pairs.push_back({module, nullptr});
    for (ModuleChange& pair : pairs) pair.comparison = comparison_for(pair);
    return pairs;
}

std::string function_label_at(const OutlinedModule& module, std::uint32_t offset) {
    const auto next = std::ranges::upper_bound(
        module.functions, offset, {}, [](const OutlinedFunction& each) { return each.code.start; });
    if (next == module.functions.begin()) return module.describe(offset);
    const OutlinedFunction& function = next[-1];
    return function.name.empty() ? module.describe(function.code.start) : function.name;
}

/// Adds the blocks of `module` of which `other` has not run every byte. What ran helps to find
/// blocks, so two corpora may cut the same code into different ones.
void add_blocks_beyond(const OutlinedModule& module, std::span<const CodeRange> other,
                       std::vector<BlockChange>& changes) {
    if (!module.blocks) return;
    auto next = other.begin();
    for (const CodeRange block : *module.blocks) {
        while (next != other.end() && next->end <= block.start) ++next;
        std::uint32_t at = block.start;
        for (auto each = next; each != other.end() && each->start <= at && at < block.end; ++each)
            at = std::max(at, each->end);
        if (at < block.end) changes.push_back({module.describe(at), function_label_at(module, at)});
    }
}

/// The functions of a module by what finds them on the other side: the offset, or else the name.
/// Those with one name count as one.
using FunctionsByKey = std::map<std::pair<std::uint32_t, std::string_view>, OutlinedFunction>;

FunctionsByKey functions_by_key(const OutlinedModule* module, bool by_name) {
    FunctionsByKey functions;
    if (module == nullptr) return functions;
    for (const OutlinedFunction& function : module->functions) {
        const auto [entry, is_new] =
            functions.try_emplace(by_name ? FunctionsByKey::key_type(0, function.name)
                                          : FunctionsByKey::key_type(function.code.start, ""),
                                  function);
        if (is_new) continue;
        entry->second.blocks.covered += function.blocks.covered;
        entry->second.blocks.total += function.blocks.total;
    }
    return functions;
}

std::uint64_t count_reached_nameless(const OutlinedModule& module) {
    return std::ranges::count_if(module.functions, [](const OutlinedFunction& each) {
        return each.name.empty() && each.blocks.covered != 0;
    });
}

class FunctionComparer {
public:
    FunctionComparer(ModuleChange& module, CoverageChange& change)
        : module_(module),
          change_(change),
          by_name_(module.comparison == ModuleChange::Comparison::names),
          before_(functions_by_key(module.before, by_name_)),
          now_(functions_by_key(module.now, by_name_)) {
        if (!by_name_) return;
        before_.erase({0, ""});
        now_.erase({0, ""});
        module.unmatched_before = count_reached_nameless(*module.before);
        module.unmatched_now = count_reached_nameless(*module.now);
        // Such a function may be one that has a name on the other side.
        before_hides_some_ = module.unmatched_before != 0;
        now_hides_some_ = module.unmatched_now != 0;
    }

    void compare() {
        for (const auto& [key, function] : before_) {
            if (const auto found = now_.find(key); found != now_.end()) {
                add_pair(function, found->second);
            } else if (function.blocks.covered != 0) {
                add_only_before(function);
            }
        }
        for (const auto& [key, function] : now_) {
            if (!before_.contains(key) && function.blocks.covered != 0) add_only_now(function);
        }
    }

private:
    void add_pair(const OutlinedFunction& before, const OutlinedFunction& now) {
        if (before.blocks.covered == now.blocks.covered) return;
        std::vector<FunctionChange>& list = now.blocks.covered == 0      ? change_.lost.functions
                                            : before.blocks.covered == 0 ? change_.gained.functions
                                                                         : change_.changed;
        list.push_back({module_.now->describe(now.code.start),
                        now.name.empty() ? before.name : now.name, before.blocks, now.blocks});
    }

    /// In one build, a function may be known only to the side that has run it.
    [[nodiscard]] bool may_have_run(const OutlinedModule* other, CodeRange code) const {
        if (other == nullptr || by_name_) return false;
        if (!other->blocks) return true;
        const auto next = std::ranges::upper_bound(*other->blocks, code.start, {}, &CodeRange::end);
        return next != other->blocks->end() && next->start < code.end;
    }

    void add_only_before(const OutlinedFunction& function) {
        if (now_hides_some_ || may_have_run(module_.now, function.code)) {
            ++module_.unmatched_before;
            return;
        }
        (by_name_ ? change_.removed : change_.lost.functions)
            .push_back({module_.before->describe(function.code.start), function.name,
                        function.blocks, std::nullopt});
    }

    void add_only_now(const OutlinedFunction& function) {
        if (before_hides_some_ || may_have_run(module_.before, function.code)) {
            ++module_.unmatched_now;
            return;
        }
        change_.gained.functions.push_back({module_.now->describe(function.code.start),
                                            function.name, std::nullopt, function.blocks});
    }

    ModuleChange& module_;
    CoverageChange& change_;
    bool by_name_;
    FunctionsByKey before_;
    FunctionsByKey now_;
    bool before_hides_some_ = false;
    bool now_hides_some_ = false;
};

void compare_blocks(const ModuleChange& module, CoverageChange& change) {
    using enum ModuleChange::Comparison;
    if (module.comparison == functions || module.comparison == names) return;
    const auto blocks_of = [](const OutlinedModule* side) {
        return side != nullptr && side->blocks ? std::span(*side->blocks)
                                               : std::span<const CodeRange>();
    };
    if (module.before != nullptr)
        add_blocks_beyond(*module.before, blocks_of(module.now), change.lost.blocks);
    if (module.now != nullptr)
        add_blocks_beyond(*module.now, blocks_of(module.before), change.gained.blocks);
}

std::int64_t blocks_gained_by(const FunctionChange& function) {
    return static_cast<std::int64_t>(function.now.value_or(Share{}).covered -
                                     function.before.value_or(Share{}).covered);
}

}  // namespace

CoverageChange find_coverage_change(const ReachedCode& before, const ReachedCode& now) {
    CoverageChange change{before, now, pair_modules(before, now)};
    for (ModuleChange& module : change.modules) {
        FunctionComparer(module, change).compare();
        compare_blocks(module, change);
    }
    for (auto* list : {&change.lost.functions, &change.changed, &change.removed})
        std::ranges::stable_sort(*list, std::less(), blocks_gained_by);
    std::ranges::stable_sort(change.gained.functions, std::greater(), blocks_gained_by);
    return change;
}

}  // namespace branchfuzz
