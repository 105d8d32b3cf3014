#include "tests/packets/outside_traces.h"

#include <cstring>

namespace branchfuzz::testing {

HardwareTrace::HardwareTrace(const fs::path& folder) : trace(read_file(folder / "trace")) {
    constexpr std::size_t kPage = 4096;
    const Bytes list = read_file(folder / "data.addr");
    const Bytes pages = read_file(folder / "data.dump");
    std::vector<std::uint64_t> addresses(list.size() / sizeof(std::uint64_t));
    std::memcpy(addresses.data(), list.data(), addresses.size() * sizeof(std::uint64_t));
    start = std::ranges::min(addresses);
    code.resize(std::ranges::max(addresses) + kPage - start);
    for (std::size_t i = 0; i < addresses.size(); ++i)
        std::memcpy(&code[addresses[i] - start], &pages.at(i * kPage), kPage);
    layout.add(RuntimeAddress{start}, code.size(),
               {modules.add({folder.filename(), CodeImage::of_code(code)}), 0});
}

}  // namespace branchfuzz::testing
