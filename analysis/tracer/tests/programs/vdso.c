// The vDSO, whose data is relative to its code.
#include "common.h"
#include <sched.h>

int main(void) {
    struct timespec before = {0, 0}, now;
    for (int i = 0; i < 300000; i++, before = now) {
        CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
        CHECK(now.tv_sec > before.tv_sec || (now.tv_sec == before.tv_sec && now.tv_nsec >= before.tv_nsec));
    }
    CHECK(labs(time(NULL) - syscall(SYS_time, NULL)) < 60 && sched_getcpu() >= 0);
    puts("done");
}
