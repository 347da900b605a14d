// Works in two threads until its input ends, checking its own results, then says whether lanes are still mapped.
#include "common.h"

static volatile int done;

static void *serve(void *unused) {
    for (uint64_t expected = work(1, 50000); !done; getppid()) CHECK(work(1, 50000) == expected);
    return unused;
}

int main(void) {
    pthread_t threads[] = {start(serve, NULL), start(serve, NULL)};
    CHECK(write(1, "\n", 1) == 1);
    while (getchar() != EOF) {}
    done = 1;
    join(threads[0]), join(threads[1]);
    int lanes = 0;
    char line[4096];
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);) lanes |= !!strstr(line, "jitscope-lanes");
    puts(lanes ? "lanes" : "clean");
}
