#include "engine/crash/own_place.h"

#include <fmt/core.h>

#include <cstring>

#include "tracer/image/decoded.h"

namespace branchfuzz {
namespace {

using WordsKind = FailureWords::Kind;

/// A loop that is unrolled makes one access with several instructions. This gives the first of
/// them.
Location first_of_unrolled(const CodeImage& image, Location failed) {
    const std::vector<Instruction> rest = straight_code(image, failed.offset);
    if (rest.empty() || rest.back().flow != Flow::conditional || rest.back().target > failed.offset)
        return failed;
    const auto shape_of = [&](std::uint32_t offset) {
        const Decoded decoded(image.code_at(offset));
        const auto memory = std::ranges::find_if(decoded.operands(), is_accessed);
        return memory == decoded.operands().end()
                   ? std::tuple(decoded.mnemonic, ZYDIS_REGISTER_NONE, ZYDIS_REGISTER_NONE, false)
                   : std::tuple(decoded.mnemonic, memory->mem.base, memory->mem.index,
                                is_written(*memory));
    };
    const std::vector<Instruction> body = straight_code(image, rest.back().target);
    if (body.empty() || body.back().offset != rest.back().offset ||
        std::get<1>(shape_of(failed.offset)) == ZYDIS_REGISTER_NONE)
        return failed;
    const auto first = std::ranges::find_if(body, [&](const Instruction& each) {
        return shape_of(each.offset) == shape_of(failed.offset);
    });
    return first != body.end() ? failed.with_offset(first->offset) : failed;
}

/// Whether the function gives Rust's library the line and column that the panic has named.
bool names_rust_site(CodeGuide& guide, Location place, const Inspection& found,
                     std::string_view site) {
    constexpr std::size_t kLineOffset = 16;
    const ModuleFile* const file = guide.symbols_of(place).file();
    return file != nullptr && std::ranges::any_of(found.references, [&](std::uint32_t reference) {
               std::array<std::uint32_t, 2> numbers{};
               const ByteView data = file->data_at(reference + kLineOffset);
               if (data.size() < sizeof numbers) return false;
               std::memcpy(numbers.data(), data.data(), sizeof numbers);
               return site.ends_with(fmt::format(":{}:{}", numbers[0], numbers[1]));
           });
}

/// Goes outwards through the levels, and tells for each whether it is to be passed over.
class Walk {
public:
    Walk(CodeGuide& guide, const FailureWords& words)
        : guide_(guide),
          words_(words),
          reader_(guide),
          is_in_rust_hook_(words.kind == WordsKind::rust_panic) {}

    /// Passes over the levels of a Rust panic that come before the one that has named its site, and
    /// gives the rest. If none has, it gives all.
    std::span<const Level> skip_to_named_site(std::span<const Level> levels);
    /// Returns whether it is no helper.
    bool take(const Level& level);
    OwnPlace place_at(const Level& level);

private:
    bool is_library_template(const Level& level);

    CodeGuide& guide_;
    const FailureWords& words_;
    FunctionReader reader_;
    Callee callee_;
    Inspection found_;
    Location check_;
    /// The last helper's entry.
    Location helper_;
    /// Where a helper has failed that can do so in two places.
    Location helpers_end_;
    bool is_in_rust_hook_;
    /// The level that has named a panic's site has called a function that could have returned.
    bool is_library_call_ = false;
    int templates_ = 0;
};

// Without optimising, a member of std::vector that checks its argument is a function of the
// program's, and so is the one that only calls it. Nothing else calls the library's throwers.
bool Walk::is_library_template(const Level& level) {
    if (words_.kind != WordsKind::library_exception || !found_.is_unoptimised) return false;
    if (templates_ == 1) return found_.has_only_frame && level.decision.from.is_outside();
    if (!helper_.is_outside() || !guide_.runtime().contains(level.callee)) return false;
    const std::string name =
        demangle(guide_.callee_of({.site = level.site, .callee = level.callee}));
    if (!name.empty()) return name.starts_with("std::__throw_");
    // The program's own throw first has a call to make room for the exception.
    const std::vector<Instruction> way =
        level.decision.to.is_outside()
            ? std::vector<Instruction>()
            : straight_code(guide_.image_of(level.site), level.decision.to.offset);
    if (way.size() == 2 &&
        disassemble(guide_.image_of(level.site), way[0].offset).starts_with("mov edi, "))
        return false;
    return !found_.check.is_outside() && found_.references.size() == 1 && !way.empty() &&
           guide_.facts_of(level.callee).role == CodeGuide::ExceptionRole::none;
}

std::span<const Level> Walk::skip_to_named_site(std::span<const Level> levels) {
    if (words_.kind != WordsKind::rust_panic) return levels;
    for (std::size_t i = 1; i < levels.size(); ++i) {
        if (!names_rust_site(guide_, levels[i].site,
                             inspect(guide_, reader_, levels[i], {true, true}), words_.site))
            continue;
        // Such as `unwrap` and `index` are given their caller's site, and make the test.
        for (std::size_t inner = i; inner > 0; --inner) {
            if (inspect(guide_, reader_, levels[inner - 1], {}).cannot_return) break;
            check_ = inspect(guide_, reader_, levels[inner - 1], {true, true}).check;
            is_library_call_ = true;
        }
        callee_ = {true, true};
        is_in_rust_hook_ = false;
        return levels.subspan(i);
    }
    return levels;
}

bool Walk::take(const Level& level) {
    found_ = inspect(guide_, reader_, level, callee_);
    if (is_in_rust_hook_) {
        // The function that calls the hook is the first that has several ways to end.
        is_in_rust_hook_ = !found_.cannot_return || found_.role == Inspection::Role::never_returns;
        callee_ = {found_.cannot_return, true};
        return false;
    }
    if (check_.is_outside() && found_.role != Inspection::Role::never_returns)
        check_ = found_.check;
    const bool is_template = is_library_template(level);
    if ((found_.role == Inspection::Role::own_logic || is_library_call_) && !is_template)
        return true;
    templates_ += is_template ? 1 : 0;
    callee_ = {found_.role == Inspection::Role::never_returns, true};
    helper_ = level.entry;
    if (found_.role == Inspection::Role::tests_argument && found_.has_other_end)
        helpers_end_ = level.site;
    return false;
}

OwnPlace Walk::place_at(const Level& level) {
    const CodeImage& image = guide_.image_of(level.site);
    OwnPlace place{{level.is_call ? level.site : first_of_unrolled(image, level.site)}, check_};
    if (!found_.way.is_outside() && !is_library_call_) place.places.push_back(found_.way);
    if (!helpers_end_.is_outside() && helpers_end_ != level.site)
        place.places.push_back(helpers_end_);
    // One call through a table of functions may lead to many bugs.
    const Instruction call = instruction_at(image, level.site.offset);
    if (!helper_.is_outside() && helper_ != level.entry &&
        reader_.callee_at(level.site) != helper_ &&
        (call.flow == Flow::indirect_call || call.flow == Flow::indirect_jump ||
         guide_.runtime().contains(level.callee)))
        place.places.push_back(helper_);
    place.has_named_site = words_.kind == WordsKind::rust_panic
                               ? names_rust_site(guide_, level.site, found_, words_.site)
                               : helper_.is_outside();
    return place;
}

}  // namespace

std::vector<Level> levels_of(CodeGuide& guide, const InnerCalls& calls, Location failed,
                             Edge decision) {
    const auto entry_of = [&](Location site, std::size_t outer) {
        const bool is_known = outer < calls.size() && !calls[outer].callee.is_outside() &&
                              !guide.facts_of(calls[outer].callee).is_stub;
        return is_known ? calls[outer].callee : guide.facts_of(site).function;
    };
    std::vector<Level> levels;
    if (!failed.is_outside()) levels.push_back({failed, entry_of(failed, 0), decision, {}, false});
    for (std::size_t i = 0; i < calls.size(); ++i) {
        const ActiveCall& call = calls[i];
        if (!call.site.is_outside())
            levels.push_back({call.site, entry_of(call.site, i + 1), call.decision, call.callee});
    }
    return levels;
}

OwnPlace find_own_place(CodeGuide& guide, std::vector<Level> levels, const FailureWords& words) {
    const auto is_runtime = [&](const Level& level) {
        // A function's cold part lies among those of all others.
        return guide.runtime().contains(level.site) || guide.runtime().contains(level.entry);
    };
    // If all that is covered is a run-time library, that is the user's subject.
    const bool has_own = !std::ranges::all_of(levels, is_runtime);
    Walk walk(guide, words);
    const Level* last = nullptr;
    for (const Level& level : walk.skip_to_named_site(levels)) {
        // Rust's library has to be walked, to find the end of the hook.
        const bool is_passed = has_own && is_runtime(level);
        if (is_passed && words.kind != WordsKind::rust_panic) continue;
        if (walk.take(level) && !is_passed) return walk.place_at(level);
        if (!is_passed) last = &level;
    }
    return last != nullptr ? walk.place_at(*last) : OwnPlace{};
}

}  // namespace branchfuzz
