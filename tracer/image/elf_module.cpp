#include "tracer/image/elf_module.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "tracer/image/eh_frame.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {
namespace {

namespace fs = std::filesystem;

/// Those where gdb looks. `checksum` gets that of the file's link to its debug file, if it has one.
std::vector<fs::path> debug_places_of(const ElfFile& file, const fs::path& path,
                                      const std::string& id, const fs::path& root,
                                      GElf_Word& checksum) {
    std::vector<fs::path> places{root / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug")};
    if (const char* link = dwelf_elf_gnu_debuglink(file.handle(), &checksum)) {
        const fs::path name = fs::path(link).filename();
        const fs::path folder = path.parent_path();
        places.insert(places.end(), {folder / name, folder / ".debug" / name,
                                     root / folder.relative_path() / name});
    }
    return places;
}

/// Takes only a file that was split from this very build.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const Module& module,
                                         const fs::path& root) {
    const std::string& id = module.image.identity();
    GElf_Word checksum = 0;
    for (const fs::path& place : debug_places_of(file, module.path, id, root, checksum)) {
        std::unique_ptr<ElfFile> found = place != module.path ? ElfFile::open(place) : nullptr;
        if (!found) continue;
        const ByteView content = found->content();
        if (found->identity() == id || crc32_z(0, content.data(), content.size()) == checksum)
            return found;
    }
    return nullptr;
}

bool is_plt(const ElfFile::Section& section) {
    return section.is_code && (section.name.starts_with(".plt") || section.name == ".iplt");
}

class ElfModule final : public ModuleFile {
public:
    ElfModule(const Module& module, std::unique_ptr<ElfFile> file, const fs::path& debug_root)
        : image_(module.image), file_(std::move(file)) {
        if (file_->section(".debug_info") == nullptr)
            debug_file_ = find_debug_file(*file_, module, debug_root);
    }

    [[nodiscard]] std::vector<Symbol> symbols() const override;
    [[nodiscard]] Layout layout() const override;
    [[nodiscard]] std::map<std::uint32_t, Slot> slots() const override { return file_->slots(); }
    [[nodiscard]] ByteView data_at(std::uint32_t offset) const override {
        return file_->data_at(offset);
    }
    [[nodiscard]] const ElfFile* dwarf_file() const override {
        return debug_file_ ? debug_file_.get() : file_.get();
    }

private:
    void read_tables(const ElfFile& file, std::vector<Symbol>& symbols) const;
    void read_stubs(std::vector<Symbol>& symbols) const;

    const CodeImage& image_;
    std::unique_ptr<ElfFile> file_;
    std::unique_ptr<ElfFile> debug_file_;
};

std::vector<Symbol> ElfModule::symbols() const {
    std::vector<Symbol> symbols;
    read_tables(*file_, symbols);
    if (debug_file_) read_tables(*debug_file_, symbols);
    read_stubs(symbols);
    return symbols;
}

ModuleFile::Layout ElfModule::layout() const {
    Layout layout;
    if (const std::optional<std::uint32_t> frames = file_->eh_frame())
        layout.functions = read_eh_frame(file_->data_at(*frames), *frames, file_->link_address());
    if (const std::optional<std::uint32_t> entry = file_->entry_point())
        layout.entries.push_back(*entry);
    for (const ElfFile::Section& section : file_->sections()) {
        const CodeRange area{static_cast<std::uint32_t>(section.offset),
                             static_cast<std::uint32_t>(section.offset + section.size)};
        if (section.is_code) layout.code.push_back(area);
        if (is_plt(section)) layout.stubs.push_back(area);
    }
    return layout;
}

void ElfModule::read_tables(const ElfFile& file, std::vector<Symbol>& symbols) const {
    for (const ElfFile::Section& table : file.sections()) {
        GElf_Shdr header{};
        if (table.type != SHT_SYMTAB && table.type != SHT_DYNSYM) continue;
        if (gelf_getshdr(table.handle, &header) == nullptr) continue;
        Elf_Data* const entries = elf_getdata(table.handle, nullptr);
        GElf_Sym entry{};
        for (int i = 0; gelf_getsym(entries, i, &entry) != nullptr; ++i) {
            const unsigned type = GELF_ST_TYPE(entry.st_info);
            const bool is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL;
            // Assemblers give a function no type unless they are told to.
            const bool is_function =
                type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && is_global);
            const std::optional<std::uint32_t> offset = file.offset_of(entry.st_value);
            const char* text = elf_strptr(file.handle(), header.sh_link, entry.st_name);
            if (!is_function || entry.st_shndx == SHN_UNDEF || !offset || text == nullptr) continue;
            const std::size_t room = image_.code_at(*offset).size();
            // In .symtab, a version may follow the name.
            const std::string_view name(text, std::strcspn(text, "@"));
            if (room == 0 || name.empty()) continue;
            symbols.push_back({*offset, static_cast<std::uint32_t>(std::min(entry.st_size, room)),
                               name, false, is_global});
        }
    }
}

/// In every linker's PLT, an entry starts with `[endbr64] [bnd] jmp [rip+slot]`.
void ElfModule::read_stubs(std::vector<Symbol>& symbols) const {
    constexpr std::uint32_t kAlignment = 8;
    const std::map<std::uint32_t, Slot> slots = file_->slots();
    for (const ElfFile::Section& table : file_->sections()) {
        if (!is_plt(table)) continue;
        const auto start = static_cast<std::uint32_t>(table.offset);
        const std::string_view code = as_text(image_.code_at(start)).substr(0, table.size);
        for (std::uint32_t at = 0; at < code.size(); at += kAlignment) {
            std::string_view rest = code.substr(at);
            if (rest.starts_with("\xf3\x0f\x1e\xfa")) rest.remove_prefix(4);
            if (rest.starts_with('\xf2')) rest.remove_prefix(1);
            if (rest.size() < 6 || !rest.starts_with("\xff\x25")) continue;
            std::uint32_t distance = 0;
            std::memcpy(&distance, &rest[2], sizeof distance);
            const auto end = static_cast<std::uint32_t>(code.size() - rest.size() + 6);
            const auto slot = slots.find(start + end + distance);
            if (slot != slots.end() && !slot->second.symbol.empty())
                symbols.push_back({start + at, end - at, slot->second.symbol, true});
        }
    }
}

}  // namespace

std::unique_ptr<ModuleFile> open_elf_module(const Module& module, const fs::path& debug_root) {
    std::unique_ptr<ElfFile> file = ElfFile::open(module.path);
    if (!file || file->identity() != module.image.identity()) return nullptr;
    return std::make_unique<ElfModule>(module, std::move(file), debug_root);
}

std::vector<fs::path> debug_file_places(const fs::path& module) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(module);
    GElf_Word checksum = 0;
    if (!file) return {};
    return debug_places_of(*file, module, file->identity(), kDebugRoot, checksum);
}

}  // namespace branchfuzz
