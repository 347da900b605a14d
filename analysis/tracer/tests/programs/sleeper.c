// Works until it has had a lane, then waits with a timeout for its input to end, and says whether that was disturbed.
#include "common.h"
#include <sys/epoll.h>
#include <sys/resource.h>

static long sleeps(void) {
    struct rusage usage;
    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    return usage.ru_nvcsw;
}

int main(void) {
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, 0, &event) == 0 && write(1, "\n", 1) == 1);
    while (epoll_wait(poller, &event, 1, 0) == 0) work(1, 50000);
    CHECK(getchar() == '\n' && write(1, "\n", 1) == 1);
    CHECK(getchar() == '\n');
    long before = sleeps();
    CHECK(epoll_wait(poller, &event, 1, 100000) == 1);
    printf("%ld\n", sleeps() - before);
}
