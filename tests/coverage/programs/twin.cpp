// A library to preload, with many functions that have long names, and one that calls them all.
// Builds with different values of TWIN have the same names at the same offsets.
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace {

using Index = std::map<std::string, std::vector<std::string>>;

volatile int total;

template <int Number>
__attribute__((noinline)) void step(const Index* /*index*/) {
    if (total == TWIN) total = Number;
}

template <int... Numbers>
__attribute__((always_inline)) inline void take(std::integer_sequence<int, Numbers...> /*all*/) {
    (step<Numbers>(nullptr), ...);
}

__attribute__((constructor)) void take_all_steps() {
    take(std::make_integer_sequence<int, 120>());
}

}  // namespace
