#include "engine/coverage/formats/html.h"

#include <zlib.h>

#include <algorithm>

#include "engine/coverage/formats/json.h"
#include "engine/coverage/page_template.h"
#include "engine/coverage/parallel.h"
#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

/// The page unpacks this many listings to show one.
constexpr std::size_t kListingsInAPack = 32;

/// In the order of the JSON report.
std::vector<ListedFunction> choose_listings(const ProgramCoverage& coverage) {
    std::uint64_t room = 16U << 20;
    std::vector<ListedFunction> listed(coverage.totals.functions.total);
    for (const bool reached : {true, false}) {
        auto place = listed.begin();
        for (const ModuleCoverage& module : coverage.modules) {
            for (const FunctionCoverage& function : module.functions) {
                const Totals& totals = function.totals;
                if ((totals.functions.covered != 0) == reached && totals.bytes.total <= room) {
                    room -= totals.bytes.total;
                    *place = {&module, &function};
                }
                ++place;
            }
        }
    }
    return listed;
}

Bytes deflated(std::string_view text) {
    constexpr int kLevel = 4;
    uLongf size = compressBound(text.size());
    Bytes packed(size);
    if (compress2(packed.data(), &size, as_bytes(text).data(), text.size(), kLevel) != Z_OK)
        throw Error("there is no memory to compress the page.\nCover less with --module.");
    packed.resize(size);
    return packed;
}

std::string base64(ByteView bytes) {
    constexpr std::string_view kDigits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string text;
    for (std::size_t at = 0; at < bytes.size(); at += 3) {
        const std::size_t count = std::min<std::size_t>(3, bytes.size() - at);
        std::uint32_t group = 0;
        for (std::size_t i = 0; i < 3; ++i) group = group << 8 | (i < count ? bytes[at + i] : 0);
        for (std::size_t i = 0; i < 4; ++i)
            text += i <= count ? kDigits[group >> (18 - (6 * i)) & 63] : '=';
    }
    return text;
}

std::string packed_listings(const ProgramCoverage& coverage) {
    const std::vector<ListedFunction> listed = choose_listings(coverage);
    std::vector<std::string> packs((listed.size() + kListingsInAPack - 1) / kListingsInAPack);
    for_each_index(packs.size(), [&](std::size_t pack) {
        const std::span rest = std::span(listed).subspan(pack * kListingsInAPack);
        packs[pack] = base64(
            deflated(json_listings(coverage, rest.first(std::min(kListingsInAPack, rest.size())))));
    });
    std::string json = fmt::format(R"({{"inAPack": {}, "packs": [)", kListingsInAPack);
    for (const std::string& pack : packs)
        json += fmt::format("{}\n\"{}\"", &pack == packs.data() ? "" : ",", pack);
    return json + "]}";
}

}  // namespace

std::string html_report(const CoverageReport& report) {
    constexpr std::string_view kReport = R"("@report@")";
    constexpr std::string_view kListings = R"("@listings@")";
    const std::size_t report_at = kPageTemplate.find(kReport);
    std::string page(kPageTemplate);
    // The later goes first, so that no search looks at a target's text.
    page.replace(kPageTemplate.find(kListings), kListings.size(), packed_listings(report.coverage));
    return page.replace(report_at, kReport.size(), json_report(report));
}

}  // namespace branchfuzz
