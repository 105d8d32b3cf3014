#include "engine/debug/guest_layout.h"

#include <link.h>

namespace branchfuzz {
namespace {

/// Zeros where nothing is mapped.
template <typename T>
T read_as(History& history, std::uint64_t address) {
    T value{};
    std::ranges::copy(history.read(address, sizeof value), reinterpret_cast<std::uint8_t*>(&value));
    return value;
}

bool has_thread_locals(History& history, std::uint64_t headers, std::uint16_t count) {
    for (std::size_t i = 0; i < count; ++i) {
        const auto segment = read_as<Elf64_Phdr>(history, headers + (i * sizeof(Elf64_Phdr)));
        if (segment.p_type == PT_TLS && segment.p_memsz != 0) return true;
    }
    return false;
}

}  // namespace

// It is on the first stack, after the arguments and the environment.
std::vector<Elf64_auxv_t> read_auxiliary_vector(History& history) {
    history.go_to(history.start());
    std::uint64_t at = history.running_thread().registers[abi::kStackPointer];
    const auto next = [&] { return read_as<std::uint64_t>(history, at += sizeof at); };
    for (int lists = 0; lists < 2;) lists += next() == 0 ? 1 : 0;
    std::vector<Elf64_auxv_t> entries;
    while (entries.empty() || entries.back().a_type != AT_NULL)
        entries.push_back({next(), {next()}});
    return entries;
}

std::uint64_t auxiliary_value(std::span<const Elf64_auxv_t> entries, std::uint64_t type) {
    const auto entry = std::ranges::find(entries, type, &Elf64_auxv_t::a_type);
    return entry != entries.end() ? entry->a_un.a_val : 0;
}

// The loader numbers the modules that have such variables from 1, in the order of its list. Each
// thread has a table of two words for each, whose length is in the entry before the first.
std::optional<std::uint64_t> find_thread_locals(History& history,
                                                std::span<const Elf64_auxv_t> auxiliary,
                                                const ThreadView& thread, std::uint64_t link_map) {
    constexpr int kMostModules = 4096;
    constexpr std::uint64_t kEntrySize = 16;
    std::uint64_t number = has_thread_locals(history, auxiliary_value(auxiliary, AT_PHDR),
                                             auxiliary_value(auxiliary, AT_PHNUM))
                               ? 1
                               : 0;
    auto module = read_as<::link_map>(history, link_map);
    for (int left = kMostModules; left > 0 && module.l_prev != nullptr; --left) {
        const auto header = read_as<Elf64_Ehdr>(history, module.l_addr);
        number +=
            has_thread_locals(history, module.l_addr + header.e_phoff, header.e_phnum) ? 1 : 0;
        module = read_as<::link_map>(history, reinterpret_cast<std::uint64_t>(module.l_prev));
    }
    const auto table = read_as<std::uint64_t>(history, thread.fs_base + sizeof(std::uint64_t));
    const auto block = read_as<std::uint64_t>(history, table + (number * kEntrySize));
    if (number == 0 || number > read_as<std::uint64_t>(history, table - kEntrySize) || block == 0 ||
        block == UINT64_MAX)
        return std::nullopt;
    return block;
}

}  // namespace branchfuzz
