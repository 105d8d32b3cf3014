#include "tracer/runtime/main/guest_stack.h"

#include <cstring>
#include <ranges>

#include "tracer/abi/runtime_start.h"

namespace branchfuzz::runtime {
namespace {

std::span<char*> up_to_null(char** list) {
    std::size_t size = 0;
    while (list[size] != nullptr) ++size;
    return {list, size};
}

/// Rewrites the environment's strings in place to the guest's own, so that /proc/self/environ
/// agrees.
std::span<char*> reveal_environment(std::span<char*> hidden) {
    char* to = hidden.front();
    char* const end = hidden.back() + std::strlen(hidden.back());
    const std::span<char*> entries = hidden.subspan(abi::kRuntimeParameters);
    for (char*& entry : entries) {
        const std::size_t size = std::strlen(entry + 1) + 1;
        std::memmove(to, entry + 1, size);
        entry = std::exchange(to, to + size);
    }
    std::memset(to, 0, end - to);
    return entries;
}

class StackWriter {
public:
    explicit StackWriter(Address top) : sp_(top) {}

    Address push_bytes(const void* bytes, std::size_t size) {
        sp_ -= size;
        std::memcpy(reinterpret_cast<void*>(sp_), bytes, size);
        return sp_;
    }
    template <typename T>
    void push_all(std::span<T> values) {
        push_bytes(std::as_bytes(values).data(), values.size_bytes());
    }
    void push(std::uint64_t word) { push_bytes(&word, sizeof word); }
    const char* push_text(const char* text) {
        return reinterpret_cast<const char*>(push_bytes(text, std::strlen(text) + 1));
    }
    /// Leaves the stack pointer 16-byte aligned once `words` more have been pushed.
    void align_for(std::size_t words) {
        sp_ = (sp_ & ~Address{15}) - (words % 2 * sizeof(Address));
    }

    [[nodiscard]] Address sp() const { return sp_; }

private:
    Address sp_;
};

/// The runtime's own auxiliary vector, changed to describe the guest.
std::span<Elf64_auxv_t> adapt_auxiliary_vector(Kernel& kernel, Elf64_auxv_t* vector,
                                               const Images& images, const char* path,
                                               StackWriter& stack) {
    constexpr std::array<std::uint8_t, 16> kRandom{};
    std::size_t size = 0;
    for (; vector[size].a_type != AT_NULL; ++size) {
        std::uint64_t& value = vector[size].a_un.a_val;
        switch (vector[size].a_type) {
            case AT_PHDR: value = images.program.program_headers; break;
            case AT_PHNUM: value = images.program.program_header_count; break;
            case AT_ENTRY: value = images.program.entry; break;
            case AT_BASE: value = images.loader.bias; break;
            case AT_EXECFN: value = abi::to_word(stack.push_text(path)); break;
            case AT_PLATFORM: value = abi::to_word(stack.push_text("x86_64")); break;
            case AT_RANDOM:
                value = stack.push_bytes(
                    kernel.is_repeatable() ? kRandom.data() : reinterpret_cast<void*>(value),
                    kRandom.size());
                if (kernel.is_repeatable()) kernel.run().entropy.fill(value, kRandom.size());
                break;
            default: break;
        }
    }
    return {vector, size + 1};
}

/// Of strings that follow each other.
template <typename Text>
Range extent_of(std::span<Text> texts, Address if_none) {
    if (texts.empty()) return {if_none, if_none};
    return {abi::to_word(texts.front()),
            abi::to_word(texts.back()) + std::strlen(texts.back()) + 1};
}

/// Leaves room for all that Linux puts below the strings, unless it randomises the stack. So the
/// guest's stack starts at the same address after an execve in place.
Address below_lists(Address strings, std::size_t count) {
    constexpr std::size_t kOthers = 1024;
    return (strings - (count * sizeof(Address)) - kOthers) & ~Address{15};
}

}  // namespace

StartStack imitate_linux(Address top, const StartStrings& strings, Elf64_auxv_t* auxiliary) {
    StackWriter stack(top);
    stack.push(0);
    auto* text = reinterpret_cast<char*>(stack.push_bytes(strings.all.data(), strings.all.size()));
    char** entry = reinterpret_cast<char**>(stack.sp() & ~Address{15}) -
                   (strings.argument_count + strings.environment_count + 2);
    const auto make_list = [&](std::size_t count) {
        char** const list = entry;
        for (; count != 0; --count) *entry++ = std::exchange(text, text + std::strlen(text) + 1);
        *entry++ = nullptr;
        return list;
    };
    return {make_list(strings.argument_count), make_list(strings.environment_count), auxiliary};
}

GuestStack build_stack(Kernel& kernel, const StartStack& start, std::span<const char* const> script,
                       const Images& images, const char* path) {
    std::span<char*> arguments = up_to_null(start.arguments);
    const std::span<char*> hidden = up_to_null(start.environment);
    const Address strings = abi::to_word(hidden.front());
    const Address free_below =
        std::min(below_lists(extent_of(arguments, strings).start, arguments.size() + hidden.size()),
                 abi::to_word(start.arguments));
    StackWriter stack(free_below);
    GuestStack built{.arguments = extent_of(arguments, free_below)};
    std::array<const char*, 16> storage{};
    const std::span first(storage.data(), script.size());
    if (!script.empty()) {
        arguments = arguments.subspan(std::min<std::size_t>(1, arguments.size()));
        for (char*& argument : std::views::reverse(arguments))
            argument = const_cast<char*>(stack.push_text(argument));
        for (std::size_t i = script.size(); i-- != 0;) first[i] = stack.push_text(script[i]);
        built.arguments = {stack.sp(), free_below};
    }

    const std::span auxiliary =
        adapt_auxiliary_vector(kernel, start.auxiliary, images, path, stack);
    const std::span<char*> environment = reveal_environment(hidden);
    built.environment = extent_of(environment, strings);

    const std::size_t count = first.size() + arguments.size();
    stack.align_for(1 + count + 1 + environment.size() + 1);
    stack.push_all(auxiliary);
    built.auxiliary = {stack.sp(), stack.sp() + auxiliary.size_bytes()};
    stack.push(0);
    stack.push_all(environment);
    stack.push(0);
    stack.push_all(arguments);
    stack.push_all(first);
    stack.push(count);
    built.pointer = stack.sp();
    return built;
}

}  // namespace branchfuzz::runtime
