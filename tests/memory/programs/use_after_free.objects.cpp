#include <map>
#include <memory>
#include <string>
#include <vector>

#include "case.h"

CASE(grown_vector) {
    std::vector<int> numbers(4, 1);
    const int* first = HIDE(numbers.data());
    numbers.resize(HIDE(100));
    return keep(*first);
}

CASE(erased_entry) {
    std::map<int, long> entries{{1, 2}};
    const long* value = HIDE(&entries[1]);
    entries.erase(HIDE(1));
    return keep(*value);
}

CASE(temporary_string) {
    const char* text = [](const std::string& whole) {
        return HIDE(whole.c_str());
    }(std::string(HIDE(40), 'a'));
    return keep(text[1]);
}
