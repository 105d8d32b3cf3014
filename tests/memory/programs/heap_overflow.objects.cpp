#include <vector>

#include "case.h"

CASE(vector_index) {
    const std::vector<short> numbers(HIDE(5));
    return keep(HIDE(numbers.data())[5]);
}

CASE(aligned_new) {
    struct alignas(128) Line {
        char first;
    };
    return keep(HIDE(new Line[2]())[2].first);
}
