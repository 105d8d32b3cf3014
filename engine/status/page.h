/// The frame of a page that needs no other file, and can run no script.
#pragma once

#include <string>
#include <string_view>

namespace branchfuzz {

/// All up to the body's content. `title` is any text.
std::string page_head(std::string_view title);

constexpr std::string_view kPageEnd = "</body>\n</html>\n";

}  // namespace branchfuzz
