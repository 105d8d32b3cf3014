#include "engine/status/page.h"

#include <fmt/format.h>

#include "engine/status/page_style.h"
#include "tracer/base/text.h"

namespace branchfuzz {

std::string page_head(std::string_view title) {
    constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>branchfuzz: {0}</title>
<style>{1}</style>
</head>
<body>
)";
    return fmt::format(kHead, as_markup(title), kPageStyle);
}

}  // namespace branchfuzz
