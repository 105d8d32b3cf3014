#include "tracer/runtime/main/argument_survey.h"

#include <algorithm>
#include <cstring>

#include "tracer/serve/server.h"

namespace branchfuzz::runtime {
namespace {

using Input = std::span<const std::uint8_t>;

/// How many bytes at `address` are those that `wanted` starts with.
std::size_t common_length(Address address, Input wanted) {
    std::array<std::uint8_t, 256> piece;
    std::size_t length = 0;
    while (length < wanted.size()) {
        const std::size_t size = std::min(piece.size(), wanted.size() - length);
        const std::size_t read =
            size - guarded_copy(piece.data(), reinterpret_cast<void*>(address + length), size);
        const std::size_t equal =
            std::mismatch(piece.begin(), piece.begin() + read, &wanted[length]).first -
            piece.begin();
        length += equal;
        if (equal != size) break;
    }
    return length;
}

void find_in_input(Input input, abi::Sighting::Argument& argument) {
    constexpr int kMostPlaces = 16;
    std::array<std::uint8_t, 8> head{};
    const std::size_t size = std::min(head.size(), input.size());
    // Zeroes and padding are found anywhere.
    if (size == 0 || !read_guest(argument.value, head.data(), size) ||
        (size > 2 && std::count(head.begin(), head.begin() + size, head[size - 1]) >= 6))
        return;
    std::size_t from = 0;
    for (int i = 0; i < kMostPlaces && from < input.size(); ++i) {
        const void* const found = memmem(&input[from], input.size() - from, head.data(), size);
        if (found == nullptr) break;
        from = static_cast<const std::uint8_t*>(found) - input.data();
        const std::size_t length = common_length(argument.value, input.subspan(from));
        if (length > argument.length) {
            argument.offset = static_cast<std::uint32_t>(from);
            argument.length = static_cast<std::uint32_t>(length);
        }
        ++from;
    }
    std::uint8_t after = 1;
    argument.is_string =
        read_guest(argument.value + argument.length, after) && after == 0 &&
        std::ranges::count(input.subspan(argument.offset, argument.length), 0) == 0;
}

std::uint32_t weight_of(const abi::Sighting& sighting) {
    std::uint32_t weight = 0;
    for (const abi::Sighting::Argument& argument : sighting.arguments)
        weight = std::max(weight, argument.is_path ? 1 : argument.length);
    return weight;
}

}  // namespace

// The mark's `end` counts the calls before the input is opened, and its `which` those after.
void survey_arguments(abi::Channel& channel, abi::ModuleNumber module, abi::CodeMark& mark,
                      const Context& context) {
    constexpr unsigned kMostCalls = 64;
    constexpr Address kLowest = 1 << 16;
    const bool is_open = channel.control.run.input_touched;
    if ((is_open ? mark.which : mark.end) >= kMostCalls) return;
    is_open ? void(++mark.which) : void(++mark.end);

    const std::string_view path = channel.settings.input_path.view();
    const Input name(reinterpret_cast<const std::uint8_t*>(path.data()), path.size() + 1);
    abi::Sighting seen{module, mark.offset, {}};
    for (std::size_t i = 0; i < seen.arguments.size(); ++i) {
        abi::Sighting::Argument& argument = seen.arguments[i];
        argument.value = context.registers[abi::kArgumentRegisters[i]];
        if (argument.value < kLowest || argument.value >> 47 != 0) continue;
        if (is_open) {
            find_in_input(serve::Server::input_of(channel), argument);
        } else {
            argument.is_path = common_length(argument.value, name) == name.size();
        }
    }

    abi::Sightings& sightings = channel.sightings;
    if (weight_of(seen) == 0) return;
    if (mark.detail == 0) mark.detail = ++sightings.count;
    if (mark.detail > sightings.all.size()) return;
    abi::Sighting& kept = sightings.all[mark.detail - 1];
    if (weight_of(seen) > weight_of(kept)) kept = seen;
}

}  // namespace branchfuzz::runtime
