#include "tracer/marks/function_place.h"

#include <algorithm>

#include "tracer/base/error.h"
#include "tracer/base/numbers.h"
#include "tracer/base/text.h"
#include "tracer/image/named_code.h"
#include "tracer/marks/function_list.h"

namespace branchfuzz {
namespace {

std::optional<std::uint64_t> hexadecimal_in(std::string_view text) {
    return number_in<std::uint64_t>(text, 16);
}

/// An address as disassemblers write it, also in the name that they give a function.
std::optional<std::uint64_t> bare_address_in(std::string_view text) {
    for (const std::string_view prefix : {"FUN_", "sub_", "fcn."}) {
        if (text.starts_with(prefix)) return hexadecimal_in(text.substr(prefix.size()));
    }
    return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0
               ? hexadecimal_in(text)
               : std::nullopt;
}

/// Judges offsets in one module.
class PlaceJudge {
public:
    PlaceJudge(const FunctionPlace& place, const ElfFile& elf, const std::filesystem::path& path)
        : place_(place), functions_(elf), module_{path.filename(), functions_.image(), path} {}

    [[nodiscard]] std::vector<std::uint32_t> find() const;
    [[noreturn]] void refuse_address(std::uint64_t address) const;

private:
    /// The start of the function around it; nothing if none is known.
    [[nodiscard]] std::optional<std::uint32_t> function_around(std::uint32_t offset) const;
    [[nodiscard]] std::uint32_t instruction_around(std::uint32_t offset) const;
    [[nodiscard]] bool is_good(std::uint64_t offset) const;
    [[nodiscard]] std::string spell(std::uint32_t offset) const;
    void refuse_if_based(std::uint64_t number) const;
    [[noreturn]] void refuse(std::uint64_t offset) const;

    const FunctionPlace& place_;
    FunctionList functions_;
    Module module_;
    Symbols symbols_{module_};
    std::string subject_ = fmt::format("{} {}", place_.option, printable(place_.text));
};

std::optional<std::uint32_t> PlaceJudge::function_around(std::uint32_t offset) const {
    if (const Symbol* symbol = symbols_.function_at(offset)) return symbol->offset;
    const std::optional<CodeRange> function = functions_.around(offset);
    return function ? std::optional(function->start) : std::nullopt;
}

std::uint32_t PlaceJudge::instruction_around(std::uint32_t offset) const {
    std::uint32_t found = offset;
    functions_.for_each_instruction({function_around(offset).value_or(offset), offset},
                                    [&](std::uint32_t at, const InstructionOutline& outline) {
                                        if (at + outline.length > offset) found = at;
                                    });
    return found;
}

bool PlaceJudge::is_good(std::uint64_t offset) const {
    if (offset > UINT32_MAX || module_.image.code_at(offset).empty()) return false;
    return (place_.must_start_function ? function_around(offset).value_or(offset)
                                       : instruction_around(offset)) == offset;
}

std::string PlaceJudge::spell(std::uint32_t offset) const {
    const std::string name = symbols_.describe(offset);
    return fmt::format("{} {}+{:#x}{}", place_.option, as_field(module_.name), offset,
                       name.empty() ? "" : ", which is " + printable(name));
}

void PlaceJudge::refuse_if_based(std::uint64_t number) const {
    const std::array<std::pair<std::uint64_t, const char*>, 5> bases{
        {{module_.image.link_address(), "the base at which the file is linked"},
         {0x10'0000, "Ghidra's base"},
         {0x40'0000, "Binary Ninja's base"},
         {0x5555'5555'4000, "the base under gdb"},
         {0x40'0000'0000, "the base under QEMU"}}};
    const auto is_likely = [&](std::uint64_t offset) {
        return is_good(offset) && function_around(offset).has_value();
    };
    for (const auto& [base, name] : bases) {
        if (base == 0 || !is_likely(number - base)) continue;
        throw Error(
            "{} looks like an address with {}, {:#x}. A place counts from the module's start.\nTry "
            "{}.",
            subject_, name, base, spell(number - base));
    }
    if (const auto offset = functions_.elf().offset_from_file(number);
        offset && *offset != number && is_likely(*offset)) {
        throw Error(
            "{} looks like an offset in the file. A place counts from where the module is "
            "loaded.\nTry {}.",
            subject_, spell(*offset));
    }
}

void PlaceJudge::refuse(std::uint64_t offset) const {
    refuse_if_based(offset);
    if (offset > UINT32_MAX || module_.image.code_at(offset).empty()) {
        throw Error(
            "{} is not in the code of {}.\nGive the address less the base that your "
            "disassembler shows. `doctor -i SEED` lists functions.",
            subject_, printable(module_.name));
    }
    const std::uint32_t instruction = instruction_around(offset);
    if (instruction != offset) {
        throw Error("{} is inside an instruction.\nTry {}.", subject_,
                    spell(place_.must_start_function ? function_around(offset).value_or(instruction)
                                                     : instruction));
    }
    throw Error(
        "{} is inside a function, so no return of its own ends a run.\nTry {}; or give --until.",
        subject_, spell(function_around(offset).value_or(offset)));
}

void PlaceJudge::refuse_address(std::uint64_t address) const {
    if (!is_good(address)) refuse_if_based(address);
    throw Error("{} names no module. A place is a symbol, or MODULE+0xOFFSET.\nTry {}.", subject_,
                is_good(address) ? spell(address) : "`doctor -i SEED`, which lists functions");
}

std::vector<std::uint32_t> PlaceJudge::find() const {
    const std::vector<std::uint32_t> named = NamedCode(place_.text).find_in(module_, symbols_).code;
    std::vector<std::uint32_t> good;
    std::ranges::copy_if(named, std::back_inserter(good),
                         [&](std::uint32_t at) { return is_good(at); });
    if (!good.empty()) return good;
    if (!named.empty()) refuse(named.front());

    const std::string_view text = place_.text;
    const std::size_t plus = text.rfind('+');
    if (plus == std::string_view::npos ||
        !NamedCode::names_module(text.substr(0, plus), module_.name))
        return {};
    if (const std::optional<std::uint64_t> number = hexadecimal_in(text.substr(plus + 1)))
        refuse(*number);
    return {};
}

}  // namespace

std::vector<std::uint32_t> FunctionPlace::find_in(const std::filesystem::path& path) const {
    const std::unique_ptr<ElfFile> elf = text.empty() ? nullptr : ElfFile::open(path);
    return elf ? PlaceJudge(*this, *elf, path).find() : std::vector<std::uint32_t>{};
}

void FunctionPlace::check_has_module(const std::filesystem::path& program) const {
    const std::optional<std::uint64_t> address = bare_address_in(text);
    const std::unique_ptr<ElfFile> elf = address ? ElfFile::open(program) : nullptr;
    if (!address || !elf) return;
    const PlaceJudge judge(*this, *elf, program);
    if (judge.find().empty()) judge.refuse_address(*address);
}

}  // namespace branchfuzz
