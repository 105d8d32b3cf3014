// Planted bugs in C++. The input's first byte chooses one, and its second the way there.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

namespace {

volatile long sink;

struct Guard {
    ~Guard() { sink = sink + 1; }
};

APART void reject(const char* why) {
    throw std::runtime_error(why);
}

APART void read_header(int bug) {
    const Guard guard;
    if (bug == 'a') throw std::runtime_error("magic");
    if (bug == 'b') throw std::logic_error("version");
    if (bug == 'c') reject("size");
    sink = 1;
    if (bug == 'd') reject("count");
}

APART void read_body(int bug, int way) {
    const std::vector<int> values(2);
    if (bug == 'e') sink = values.at(way + 5);
    if (bug == 'f') sink = values.at(way + 9) + 1;
    if (bug == 'g') sink = static_cast<long>(std::string(3, 'x').substr(way + 7).size());
}

APART void read_wrapped(int bug) {
    try {
        read_header(bug == 'h' ? 'x' : 0);
        if (bug == 'h') throw 1;
        if (bug == 'i') throw 2;
    } catch (int) {
        throw std::runtime_error("wrapped");
    }
}

APART void read_later(int bug) {
    std::exception_ptr kept;
    try {
        if (bug == 'j') throw std::range_error("one");
        if (bug == 'k') throw std::range_error("another");
    } catch (...) {
        kept = std::current_exception();
    }
    if (kept) std::rethrow_exception(kept);
}

/// The exception is over before each bug.
APART void recover(int bug) {
    try {
        reject("expected");
    } catch (const std::exception& error) {
        std::puts(error.what());
    }
    if (bug == 'l') std::abort();
    sink = 1;
    if (bug == 'm') std::abort();
}

APART void parse(int bug, int way) {
    const Guard guard;
    if (way % 2 == 1) recover(0);
    if (way >= 2) parse(bug, way - 2);
    read_header(bug);
    read_body(bug, way);
    read_wrapped(bug);
    read_later(bug);
    recover(bug);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): that is the bug
    std::FILE* const file = std::fopen(argv[argc - 1], "rb");
    if (file == nullptr) return 1;
    const int bug = std::fgetc(file);
    const int way = std::fgetc(file);
    std::fclose(file);
    if (way == 4) parse(bug, way);
    try {
        parse(bug, way);
    } catch (...) {
        std::puts("cleaning up");
        throw;
    }
}
