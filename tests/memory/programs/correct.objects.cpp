#include <map>
#include <memory>
#include <optional>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "case.h"

CASE(containers_and_streams) {
    std::map<std::string, std::vector<std::optional<int>>> lists;
    std::vector<bool> bits;
    for (int i = 0; i < 300; ++i) {
        lists[std::string(i % 30, 'k')].push_back(i % 3 == 0 ? std::optional(i) : std::nullopt);
        bits.push_back(i % 5 == 0);
    }
    std::ostringstream out;
    for (const auto& [key, list] : lists)
        out << key << list.front().value_or(-1) << bits[key.size()];
    return puts(std::regex_replace(out.str(), std::regex("k+"), "/").c_str()) < 0 ? 1 : 0;
}

CASE(exceptions_and_threads) {
    auto caught = std::make_shared<int>(0);
    std::thread([caught] {
        try {
            keep(reinterpret_cast<long>(new char[HIDE(1UL << 60)]));
        } catch (const std::bad_alloc&) {
            ++*caught;
        }
    }).join();
    delete[] HIDE(new (std::nothrow) std::string[3]);
    free(block(3));
    return *caught - 1;
}
