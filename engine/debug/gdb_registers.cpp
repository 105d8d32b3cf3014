#include "engine/debug/gdb_registers.h"

#include <fmt/format.h>

#include <algorithm>

#include "tracer/model/outcome.h"

namespace branchfuzz {
namespace {

/// The general registers in gdb's order, by their numbers in the instructions' encoding.
constexpr std::array kGdbOrder{0, 3, 1, 2, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};

/// The selectors that Linux gives a 64-bit process.
constexpr std::array<std::pair<const char*, int>, 6> kSelectors{
    {{"cs", 0x33}, {"ss", 0x2b}, {"ds", 0}, {"es", 0}, {"fs", 0}, {"gs", 0}}};

/// Where FXSAVE puts the x87's own registers. The tags are worked out.
struct X87Field {
    const char* name;
    std::size_t offset;
    std::size_t size;
};
constexpr std::array<X87Field, 8> kX87Fields{{{"fctrl", 0, 2},
                                              {"fstat", 2, 2},
                                              {"ftag", 4, 0},
                                              {"fiseg", 12, 4},
                                              {"fioff", 8, 4},
                                              {"foseg", 20, 4},
                                              {"fooff", 16, 4},
                                              {"fop", 6, 2}}};
constexpr std::size_t kMxcsrAt = 24;
constexpr std::size_t kStackAt = 32;
constexpr std::size_t kVectorsAt = 160;
constexpr std::size_t kVectorSize = 16;
constexpr std::size_t kExtendedSize = 10;

std::string register_xml(std::string_view name, int bits, std::string_view type,
                         std::string_view group = "") {
    return fmt::format(R"(<reg name="{}" bitsize="{}" type="{}"{}/>)", name, bits, type,
                       group.empty() ? "" : fmt::format(R"( group="{}")", group));
}

std::string feature_xml(std::string_view name, const std::string& content) {
    return fmt::format(R"(<feature name="org.gnu.gdb.i386.{}">{}</feature>)", name, content);
}

std::string core_xml() {
    std::string xml = R"(<flags id="i386_eflags" size="4">)";
    for (const auto& [name, bit] : {std::pair{"CF", 0},
                                    {"PF", 2},
                                    {"AF", 4},
                                    {"ZF", 6},
                                    {"SF", 7},
                                    {"TF", 8},
                                    {"IF", 9},
                                    {"DF", 10},
                                    {"OF", 11}})
        xml += fmt::format(R"(<field name="{0}" start="{1}" end="{1}"/>)", name, bit);
    xml += "</flags>";
    for (const int number : kGdbOrder)
        xml += register_xml(kRegisterNames[number], 64,
                            number == 4 || number == 5 ? "data_ptr" : "int64");
    xml += register_xml("rip", 64, "code_ptr") + register_xml("eflags", 32, "i386_eflags");
    for (const auto& [name, value] : kSelectors) xml += register_xml(name, 32, "int32");
    for (int i = 0; i < 8; ++i) xml += register_xml(fmt::format("st{}", i), 80, "i387_ext");
    for (const X87Field& field : kX87Fields) xml += register_xml(field.name, 32, "int", "float");
    return feature_xml("core", xml);
}

std::string sse_xml() {
    std::string xml;
    std::string fields;
    for (const auto& [name, type, count] : {std::tuple{"v4_float", "ieee_single", 4},
                                            {"v2_double", "ieee_double", 2},
                                            {"v16_int8", "int8", 16},
                                            {"v8_int16", "int16", 8},
                                            {"v4_int32", "int32", 4},
                                            {"v2_int64", "int64", 2}}) {
        xml += fmt::format(R"(<vector id="{}" type="{}" count="{}"/>)", name, type, count);
        fields += fmt::format(R"(<field name="{0}" type="{0}"/>)", name);
    }
    xml += fmt::format(R"(<union id="vec128">{}<field name="uint128" type="uint128"/></union>)",
                       fields);
    for (int i = 0; i < 16; ++i) xml += register_xml(fmt::format("xmm{}", i), 128, "vec128");
    return feature_xml("sse", xml + register_xml("mxcsr", 32, "int", "vector"));
}

/// FXSAVE keeps only a bit for each register that is in use.
std::uint32_t tags_of(ByteView legacy) {
    const unsigned top = legacy[3] >> 3 & 7;
    std::uint32_t tags = 0;
    for (unsigned i = 0; i < 8; ++i) {
        const ByteView value =
            legacy.subspan(kStackAt + (((i - top) & 7) * kVectorSize), kExtendedSize);
        const unsigned exponent = (value[9] & 0x7fU) << 8 | value[8];
        const bool is_zero = exponent == 0 && std::ranges::count(value.first(8), 0) == 8;
        unsigned tag = exponent != 0 && exponent != 0x7fff && value[7] >= 0x80 ? 0 : 2;
        if (is_zero) tag = 1;
        tags |= ((legacy[4] >> i & 1) != 0 ? tag : 3) << (2 * i);
    }
    return tags;
}

}  // namespace

const std::string& register_description() {
    static const std::string description = [] {
        std::string upper;
        for (int i = 0; i < 16; ++i)
            upper += register_xml(fmt::format("ymm{}h", i), 128, "uint128");
        return "<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>" +
               core_xml() + sse_xml() +
               feature_xml("linux", register_xml("orig_rax", 64, "int", "system")) +
               feature_xml("segments", register_xml("fs_base", 64, "int") +
                                           register_xml("gs_base", 64, "int")) +
               feature_xml("avx", upper) + "</target>";
    }();
    return description;
}

Bytes register_bytes(const abi::ThreadView& thread) {
    Bytes all;
    const auto add_number = [&](std::uint64_t value, std::size_t size) {
        for (std::size_t i = 0; i < size; ++i)
            all.push_back(static_cast<std::uint8_t>(value >> (8 * i)));
    };
    const auto add_saved = [&](std::size_t offset, std::size_t size) {
        std::ranges::copy(std::span(thread.legacy).subspan(offset, size), std::back_inserter(all));
    };
    for (const int number : kGdbOrder) add_number(thread.registers[number], 8);
    add_number(thread.pc, 8);
    add_number(thread.flags, 4);
    for (const auto& [name, value] : kSelectors) add_number(value, 4);
    for (std::size_t i = 0; i < 8; ++i) add_saved(kStackAt + (i * kVectorSize), kExtendedSize);
    for (const X87Field& field : kX87Fields) {
        add_saved(field.offset, field.size);
        add_number(field.size == 0 ? tags_of(thread.legacy) : 0, 4 - field.size);
    }
    add_saved(kVectorsAt, 16 * kVectorSize);
    add_saved(kMxcsrAt, 4);
    // orig_rax: the thread is in no system call.
    add_number(UINT64_MAX, 8);
    add_number(thread.fs_base, 8);
    add_number(0, 8);
    all.insert(all.end(), thread.upper.begin(), thread.upper.end());
    return all;
}

}  // namespace branchfuzz
