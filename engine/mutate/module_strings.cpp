#include "engine/mutate/module_strings.h"

#include <algorithm>
#include <set>

#include "tracer/image/elf_file.h"

namespace branchfuzz {

std::vector<Bytes> words_in(const Module& module) {
    constexpr std::size_t kShortest = 3;
    constexpr std::size_t kLongest = 24;
    constexpr std::size_t kMostWords = 4096;
    const std::unique_ptr<ElfFile> file = ElfFile::open(module.path);
    const ElfFile::Section* section = file ? file->section(".rodata") : nullptr;
    if (section == nullptr) return {};

    const auto is_plain = [](char letter) {
        return letter > ' ' && letter <= '~' && letter != '%';
    };
    std::set<std::pair<std::size_t, std::string_view>> words;
    std::string_view rest = as_text(file->data_at(section->offset)).substr(0, section->size);
    while (!rest.empty()) {
        const std::string_view text = rest.substr(0, rest.find('\0'));
        rest.remove_prefix(std::min(text.size() + 1, rest.size()));
        if (text.size() >= kShortest && text.size() <= kLongest &&
            std::ranges::all_of(text, is_plain))
            words.emplace(text.size(), text);
    }
    std::vector<Bytes> tokens;
    for (const auto& [size, word] : words) {
        if (tokens.size() < kMostWords) tokens.emplace_back(word.begin(), word.end());
    }
    return tokens;
}

}  // namespace branchfuzz
