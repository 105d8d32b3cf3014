#include "tracer/image/symbols.h"

#include <cxxabi.h>
#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <gelf.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "tracer/image/debug_info.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {
namespace {

namespace fs = std::filesystem;

/// Looks where gdb does, and takes only a file that was split from this very build.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const Module& module,
                                         const fs::path& root) {
    const std::string& id = module.image.identity();
    std::vector<fs::path> places{root / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug")};
    GElf_Word checksum = 0;
    if (const char* link = dwelf_elf_gnu_debuglink(file.handle(), &checksum)) {
        const fs::path name = fs::path(link).filename();
        const fs::path folder = module.path.parent_path();
        places.insert(places.end(), {folder / name, folder / ".debug" / name,
                                     root / folder.relative_path() / name});
    }
    for (const fs::path& place : places) {
        std::unique_ptr<ElfFile> found = place != module.path ? ElfFile::open(place) : nullptr;
        if (!found) continue;
        const ByteView content = found->content();
        if (found->identity() == id || crc32_z(0, content.data(), content.size()) == checksum)
            return found;
    }
    return nullptr;
}

auto rank(const Symbol& symbol) {
    return std::tuple(symbol.offset, symbol.size == 0, !symbol.is_global,
                      symbol.name.find_first_not_of('_'), symbol.name.size(), symbol.name);
}

}  // namespace

std::string demangle(std::string_view name) {
    constexpr std::size_t kLongest = 4096;
    std::string text(name);
    if (!name.starts_with("_Z") || name.size() > kLongest) return text;
    const std::unique_ptr<char, void (*)(void*)> plain(
        abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr), std::free);
    return plain ? plain.get() : text;
}

std::string Symbol::display_name() const {
    return demangle(name) + (is_stub ? "@plt" : "");
}

Symbols::Symbols(const Module& module, const fs::path& debug_root)
    : image_(module.image), file_(ElfFile::open(module.path)) {
    if (file_ && file_->identity() != image_.identity()) file_.reset();
    if (!file_) return;
    if (file_->section(".debug_info") == nullptr)
        debug_file_ = find_debug_file(*file_, module, debug_root);
    read_tables(*file_);
    if (debug_file_) read_tables(*debug_file_);
    read_stubs();

    std::ranges::sort(functions_, {}, rank);
    const auto repeats = std::ranges::unique(
        functions_, {}, [](const Symbol& each) { return std::pair(each.offset, each.name); });
    functions_.erase(repeats.begin(), repeats.end());
}

Symbols::~Symbols() = default;

void Symbols::read_tables(const ElfFile& file) {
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
            functions_.push_back({*offset,
                                  static_cast<std::uint32_t>(std::min(entry.st_size, room)), name,
                                  false, is_global});
        }
    }
}

/// In every linker's PLT, an entry starts with `[endbr64] [bnd] jmp [rip+slot]`.
void Symbols::read_stubs() {
    constexpr std::uint32_t kAlignment = 8;
    const std::map<std::uint32_t, ElfFile::Slot> slots = file_->slots();
    for (const ElfFile::Section& table : file_->sections()) {
        if (!table.is_code || !table.name.starts_with(".plt")) continue;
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
                functions_.push_back({start + at, end - at, slot->second.symbol, true});
        }
    }
}

const Symbol* Symbols::function_at(std::uint32_t offset) const {
    const auto after = std::ranges::upper_bound(functions_, offset, {}, &Symbol::offset);
    if (after == functions_.begin()) return nullptr;
    const Symbol& best =
        *std::ranges::lower_bound(functions_, (after - 1)->offset, {}, &Symbol::offset);
    if (best.size != 0) return offset - best.offset < best.size ? &best : nullptr;
    // Without a size it ends where the unwinding table has the next function.
    return image_.function_start(offset).value_or(0) <= best.offset ? &best : nullptr;
}

std::string Symbols::describe(std::uint32_t offset) const {
    const Symbol* function = function_at(offset);
    if (function == nullptr) return {};
    if (offset == function->offset) return function->display_name();
    return fmt::format("{}+{:#x}", function->display_name(), offset - function->offset);
}

std::optional<SourceLine> Symbols::line_at(std::uint32_t offset) const {
    return debug_info().line_at(offset);
}

const DebugInfo& Symbols::debug_info() const {
    std::call_once(debug_info_read_, [&] {
        debug_info_ = std::make_unique<DebugInfo>(debug_file_ ? debug_file_.get() : file_.get());
    });
    return *debug_info_;
}

const Symbols& Symbolizer::of(ModuleId module) const {
    const std::scoped_lock held(mutex_);
    return symbols_.try_emplace(module, modules_.at(module)).first->second;
}

std::string Symbolizer::describe(Location location) const {
    return location.is_outside() ? "" : of(location.module).describe(location.offset);
}

std::optional<SourceLine> Symbolizer::line_at(Location location) const {
    return location.is_outside() ? std::nullopt : of(location.module).line_at(location.offset);
}

}  // namespace branchfuzz
