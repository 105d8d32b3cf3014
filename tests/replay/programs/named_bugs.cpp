// Throws and catches, and then writes to null.
namespace shapes {

int* volatile nowhere;

[[gnu::noinline]] void unwind(int levels) {
    if (levels == 0) throw levels;
    unwind(levels - 1);
    *nowhere = 1;
}

[[gnu::noinline]] void draw(int size) {
    *nowhere = size;
}

}  // namespace shapes

int main() {
    try {
        shapes::unwind(3);
    } catch (int size) {
        shapes::draw(size);
    }
}
