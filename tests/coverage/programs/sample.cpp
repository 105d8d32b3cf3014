// Each byte of standard input is a command. Between them they enter code in every way: by a jump
// table, a callback, a virtual call, an exception and a long jump.
#include <unistd.h>

#include <csetjmp>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define APART __attribute__((noinline))

namespace sample {

char input[256];
volatile int total;
int* volatile nowhere;
std::jmp_buf escape;

struct Shape {
    [[nodiscard]] virtual int corners() const = 0;
};
struct Square final : Shape {
    [[nodiscard]] int corners() const override { return 4; }
};
struct Circle final : Shape {
    [[nodiscard]] int corners() const override { return 0; }
};

APART void count_corners(const Shape* shape) {
    total = total + shape->corners();
}

template <typename T>
APART T twice(T value) {
    return value + value;
}

static void inlined_step() {
    total = total * 3;
}

static int compare(const void* one, const void* other) {
    return *static_cast<const char*>(one) - *static_cast<const char*>(other);
}

APART void sort_letters() {
    char letters[] = "coverage";
    std::qsort(letters, sizeof letters, 1, compare);
    total = total + letters[1];
}

APART void throw_total() {
    throw +total;
}

APART void catch_total() {
    try {
        throw_total();
    } catch (int thrown) {
        total = thrown + 1;
    }
}

APART void jump_back() {
    if (setjmp(escape) == 0) std::longjmp(escape, 1);
    total = total + 2;
}

APART void after_fault() {
    total = total + 5;
}

APART void fault() {
    *nowhere = 1;
    after_fault();
}

APART void treasure(int size) {
    for (int i = 0; i < size; ++i) {
        if (input[i] == 'a') std::puts("an a in the treasure");
        if (input[i] > 'm') std::putchar(input[i]);
        if (input[i] % 7 == 0) total = twice(total + 0L) > 9 ? 1 : total;
    }
}

APART void check_magic(int size) {
    std::uint32_t magic = 0;
    std::memcpy(&magic, input, sizeof magic);
    if (magic == 0x4b434f4c) treasure(size);
}

APART void obey(char command) {
    const Square square;
    const Circle circle;
    switch (command) {
        case 'a': count_corners(&square); break;
        case 'b': count_corners(&circle); break;
        case 'c': sort_letters(); break;
        case 'd': catch_total(); break;
        case 'e': jump_back(); break;
        case 'f': fault(); break;
        case 'g': total = twice(total); break;
        case 'h': pause(); break;
        case 'i': inlined_step(); break;
        case 'j': std::exit(3);
        default: break;
    }
}

}  // namespace sample

int main() {
    const auto size = static_cast<int>(read(STDIN_FILENO, sample::input, sizeof sample::input));
    sample::check_magic(size);
    for (int i = 0; i < size; ++i) sample::obey(sample::input[i]);
    return 0;
}
