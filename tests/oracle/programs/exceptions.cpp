// Exceptions, virtual calls, callbacks from the C library, and a library that is loaded late.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

struct Rule {
    virtual ~Rule() = default;
    [[nodiscard]] virtual int apply(int letter) const { return letter; }
};

struct StrictRule : Rule {
    [[nodiscard]] int apply(int letter) const override {
        const std::vector<int> unwound(3, letter);
        if (letter % 3 == 0) throw std::runtime_error("a multiple of three");
        return unwound.back() * 2;
    }
};

int compare(const void* left, const void* right) {
    return *static_cast<const int*>(left) - *static_cast<const int*>(right);
}

}  // namespace

int main() {
    std::vector<int> values;
    for (int letter = 0; (letter = std::getchar()) != EOF;) {
        const auto rule =
            letter % 2 == 0 ? std::make_unique<Rule>() : std::make_unique<StrictRule>();
        try {
            values.push_back(rule->apply(letter));
        } catch (const std::runtime_error&) {
            values.push_back(0);
        }
    }
    std::qsort(values.data(), values.size(), sizeof(int), compare);
    void* const library = dlopen("libplugin_one.so", RTLD_NOW);
    if (library == nullptr) return 1;
    return (values.back() + reinterpret_cast<int (*)()>(dlsym(library, "plugin"))()) % 251;
}
