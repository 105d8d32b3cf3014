#include "engine/function/function_finder.h"

#include <algorithm>
#include <cmath>

#include "engine/function/argument_use.h"
#include "engine/function/share_counter.h"
#include "tracer/base/text.h"
#include "tracer/process/survey.h"
#include "tracer/sources/local_tracer.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kArguments = abi::kArgumentRegisters.size();

/// How a function takes the input.
struct Taker {
    Location function;
    /// The positions of its arguments. It has no `data` if it is given the file's name.
    std::optional<std::size_t> data{};
    std::optional<std::size_t> size{};
    std::size_t offset = 0;
    std::size_t length = 0;
    bool is_string = false;
    /// How well a fuzzer's inputs would fit its arguments, from 0 to 1.
    double fit = 0;
    double share = 0;
};

/// The argument that counts the bytes at `data`: best an exact one, and the next.
std::optional<std::size_t> find_size(const abi::Sighting& seen, std::size_t data,
                                     const std::bitset<kArguments>& taken) {
    const std::uint32_t length = seen.arguments[data].length;
    std::optional<std::size_t> best;
    int best_rank = 0;
    for (std::size_t i = 0; i < kArguments; ++i) {
        const auto value = static_cast<std::uint32_t>(seen.arguments[i].value);
        const bool is_next = i == data + 1;
        // A piece of the input is followed by the next one.
        const bool is_piece = is_next && value >= std::min(length, 8U) && value < length;
        const int rank = value == length ? 3 : is_piece ? 1 : 0;
        if (i == data || !taken[i] || rank == 0 || rank + (is_next ? 1 : 0) <= best_rank) continue;
        best = i;
        best_rank = rank + (is_next ? 1 : 0);
    }
    return best;
}

std::optional<Taker> taker_of(const abi::Sighting& seen, Location function, const CodeImage& image,
                              std::size_t input_size) {
    std::bitset<kArguments> taken;
    std::size_t data = 0;
    const auto weight = [&](std::size_t i) {
        return !taken[i] ? 0 : seen.arguments[i].is_path ? 1 : seen.arguments[i].length;
    };
    for (std::size_t i = 0; i < kArguments; ++i) {
        taken[i] = may_take_argument(image, function.offset, abi::kArgumentRegisters[i]);
        if (weight(i) > weight(data)) data = i;
    }
    const abi::Sighting::Argument& argument = seen.arguments[data];
    if (weight(data) == 0) return std::nullopt;
    // It gains only the start-up, so it comes after a function that does nearly as much on bytes.
    if (argument.is_path) return Taker{.function = function, .fit = 0.4};

    Taker taker{
        function,          data, find_size(seen, data, taken), argument.offset, argument.length,
        argument.is_string};
    if (taker.size) taker.length = static_cast<std::uint32_t>(seen.arguments[*taker.size].value);
    // No option gives a pointer to the end.
    if (const std::size_t next = data + 1;
        !taker.size && next < kArguments && taken[next] &&
        seen.arguments[next].value - argument.value <= argument.length)
        return std::nullopt;
    const double part = static_cast<double>(taker.length) / static_cast<double>(input_size);
    taker.fit = (0.5 + (part / 2)) * (taker.size ? 1 : taker.is_string ? 0.9 : 0.25);
    return taker;
}

std::string given_text(const Taker& taker, std::size_t input_size) {
    if (!taker.data) return "the name of the input's file";
    const std::string bytes = taker.length == input_size ? fmt::format("all {} bytes", input_size)
                                                         : fmt::format("{} bytes from offset {}",
                                                                       taker.length, taker.offset);
    return bytes + (taker.size        ? ", and their number"
                    : taker.is_string ? ", as a C string"
                                      : ", with no size");
}

FunctionSuggestion suggest(const Taker& taker, CodeGuide& guide, std::size_t input_size) {
    FunctionSuggestion suggestion{{"--function", guide.modules().describe(taker.function)},
                                  guide.name_of(taker.function).function,
                                  given_text(taker, input_size),
                                  taker.share};
    for (const auto& [option, position] :
         {std::pair("--data", taker.data), std::pair("--size", taker.size)}) {
        if (position)
            suggestion.options.insert(suggestion.options.end(),
                                      {option, fmt::format("arg{}", *position + 1)});
    }
    return suggestion;
}

}  // namespace

std::vector<FunctionSuggestion> find_functions(TargetSpec spec, ByteView input) {
    spec.feed = &Feed::file();
    spec.function = {};
    spec.checks = abi::Checks::none;
    spec.mode = Mode::exec;
    // Only a function is given the input of such a target.
    if (spec.has_input_on_stdin() && !spec.stdin_file.empty()) return {};
    TargetSpec surveyed = spec;
    surveyed.finds_functions = true;
    const FunctionSurvey survey = survey_function(std::move(surveyed), input);

    ModuleSet modules;
    std::map<std::uint32_t, ModuleId> ids;
    std::vector<Taker> takers;
    for (const abi::Sighting& seen : survey.sightings) {
        ModuleId& id = ids[seen.module];
        if (id == ModuleId::none) id = modules.add_file(survey.modules[seen.module]);
        if (const auto taker =
                taker_of(seen, {id, seen.function}, modules.at(id).image, input.size()))
            takers.push_back(*taker);
    }
    if (takers.empty()) return {};
    std::ranges::stable_sort(takers, std::greater(), &Taker::fit);
    takers.resize(std::min(takers.size(), ShareCounter::kMostFunctions));

    const Symbolizer symbolizer(modules);
    CodeGuide guide(modules, symbolizer);
    std::vector<Location> functions;
    std::ranges::transform(takers, std::back_inserter(functions), &Taker::function);
    ShareCounter counter(guide, functions);
    make_local_tracer(LocalSource::soft_pt, spec, modules, {.largest_input = input.size()})
        ->run({&input, 1}, spec.snapshot_patience, counter);
    for (std::size_t i = 0; i < takers.size(); ++i) takers[i].share = counter.share_of(i);
    // Of wrappers around the same code, one with a name comes first, and then the outermost.
    std::ranges::stable_sort(takers, std::greater(), [&](const Taker& taker) {
        const bool has_name = !guide.name_of(taker.function).function.empty();
        // All of the input with its size is worth trying, however little code is below.
        const double bonus = taker.size && taker.length == input.size() ? 15 : 0;
        return taker.fit * (std::ceil(100 * taker.share) + bonus) * (has_name ? 1.05 : 1);
    });

    std::vector<FunctionSuggestion> suggestions;
    suggestions.reserve(takers.size());
    for (const Taker& taker : takers) suggestions.push_back(suggest(taker, guide, input.size()));
    return suggestions;
}

}  // namespace branchfuzz
