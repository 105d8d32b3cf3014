#include "engine/edit/message_list.h"

#include <bit>

#include "tracer/abi/messages.h"

namespace branchfuzz {
namespace {

constexpr Encoding kMessageLength{sizeof(abi::MessageLength), false};

/// `distance` may wrap around.
Field moved_by(Field field, std::size_t distance) {
    field.at += distance;
    field.described = {field.described.start + distance, field.described.end + distance};
    return field;
}

/// Appends `size` bytes of `part`, with the fields in those.
void append(Mutant& input, const Mutant& part, std::size_t size) {
    const Stretch taken{0, size};
    for (const Field& field : part.layout.fields) {
        if (taken.holds(field.place()) && taken.holds(field.described) &&
            input.layout.fields.size() < Layout::kMostFields)
            input.layout.fields.push_back(moved_by(field, input.data.size()));
    }
    input.data.insert(input.data.end(), part.data.data(), part.data.data() + size);
}

void append_message(Mutant& input, const Mutant& message, std::size_t most = SIZE_MAX) {
    const std::size_t size = std::min(message.data.size(), most);
    input.data.resize(input.data.size() + kMessageLength.size);
    kMessageLength.store(size, &input.data[input.data.size() - kMessageLength.size]);
    append(input, message, size);
}

}  // namespace

std::vector<Mutant> split_messages(ByteView input, const Layout& layout) {
    const abi::Messages list(input);
    std::vector<Mutant> messages;
    for (std::size_t position = 0; position < list.end(); position = list.after(position)) {
        const ByteView bytes = list.at(position);
        const Stretch place{list.after(position) - bytes.size(), list.after(position)};
        Mutant& message = messages.emplace_back(Mutant{{bytes.begin(), bytes.end()}});
        for (const Field& field : layout.fields) {
            if (place.holds(field.place()) && place.holds(field.described))
                message.layout.fields.push_back(moved_by(field, -place.start));
        }
    }
    return messages;
}

Mutant join_messages(std::span<const Mutant> messages) {
    Mutant input;
    for (const Mutant& message : messages) append_message(input, message);
    return input;
}

Bytes as_message_list(ByteView input) {
    return join_messages(split_messages(input)).data;
}

MessageSlot::MessageSlot(std::span<const Mutant> messages, std::size_t index, std::size_t largest)
    : before_(join_messages(messages.first(index))),
      after_(join_messages(messages.subspan(index + 1))),
      room_(largest -
            std::min(largest, before_.data.size() + kMessageLength.size + after_.data.size())) {}

Mutant MessageSlot::around(const Mutant& message) const {
    Mutant input;
    input.data.reserve(before_.data.size() + kMessageLength.size + message.data.size() +
                       after_.data.size());
    append(input, before_, before_.data.size());
    append_message(input, message, room_);
    append(input, after_, after_.data.size());
    input.description = message.description;
    return input;
}

Bytes MessageSlot::up_to(ByteView message) const {
    Mutant input{before_.data};
    append_message(input, {{message.begin(), message.end()}}, room_);
    return std::move(input.data);
}

Bytes MessageSlot::inside(ByteView input) const {
    const abi::Messages list(input);
    const ByteView message =
        before_.data.size() + kMessageLength.size <= list.end() && list.is_framed()
            ? input.subspan(before_.data.size() + kMessageLength.size)
            : ByteView();
    return {message.data(),
            message.data() + (message.size() - std::min(message.size(), after_.data.size()))};
}

bool drop_messages(Reducer& input) {
    bool has_dropped = false;
    for (std::size_t count = std::bit_floor(abi::Messages(input.best()).count() / 2); count > 0;
         count /= 2) {
        const abi::Messages list(input.best());
        std::vector<Patch> cuts;
        for (std::size_t end = 0; end < list.end();) {
            const std::size_t start = end;
            for (std::size_t i = 0; i < count && end < list.end(); ++i) end = list.after(end);
            cuts.push_back({start, end - start, {}});
        }
        std::ranges::reverse(cuts);
        has_dropped = input.attempt_each(cuts) || has_dropped;
    }
    return has_dropped;
}

void reduce_message(Reducer& input, std::size_t index,
                    const std::function<void(Reducer&)>& reduce) {
    const std::vector<Mutant> messages = split_messages(input.best(), input.layout());
    const MessageSlot slot(messages, index, SIZE_MAX);
    Mutant message = messages[index];
    Reducer part(message, [&](std::span<const Mutant> candidate) {
        return std::vector<bool>{input.adopt(slot.around(candidate.front()))};
    });
    reduce(part);
}

void reduce_longest_message(Reducer& input, const std::function<void(Reducer&)>& reduce) {
    const std::vector<Mutant> messages = split_messages(input.best());
    const auto longest =
        std::ranges::max_element(messages, {}, [](const Mutant& each) { return each.data.size(); });
    if (!messages.empty()) reduce_message(input, longest - messages.begin(), reduce);
}

}  // namespace branchfuzz
