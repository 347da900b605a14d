// C++ exceptions, which find their handlers by return address.
#include <cstdio>
#include <stdexcept>

static long destroyed;
struct Counted { ~Counted() { destroyed++; } };

__attribute__((noinline)) static void descend(int depth) {
    Counted counted;
    if (depth == 0) throw std::runtime_error("bottom");
    descend(depth - 1);
}

int main() {
    long caught = 0;
    for (int i = 0; i < 3000; i++) {
        try { descend(i % 12); } catch (const std::exception &error) { caught += error.what()[0]; }
    }
    std::printf("%ld %ld\n", caught, destroyed);
}
