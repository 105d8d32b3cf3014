// Turns a fault into an exception. On the input `x` its handler exits instead.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <stdexcept>

namespace {

bool gives_up = false;

void on_fault(int /*signal*/) {
    if (gives_up) _exit(3);
    throw std::runtime_error("fault");
}

}  // namespace

int main() {
    gives_up = std::getchar() == 'x';
    std::signal(SIGSEGV, on_fault);
    try {
        int* volatile nowhere = nullptr;
        *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference)
    } catch (const std::exception&) {
        std::puts("recovered");
    }
    return 0;
}
