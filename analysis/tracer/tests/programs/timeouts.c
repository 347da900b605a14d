// Calls that must time out though an ignored signal keeps arriving, which under ptrace wakes them each time.
#include "common.h"
#include <sys/epoll.h>
#include <sys/socket.h>

static void *pester(void *main_thread) {
    // Ten seconds or more.
    for (int i = 0; i < 10000; i++, usleep(1000)) pthread_kill((pthread_t)main_thread, SIGWINCH);
    CHECK(!"a call never timed out");
    return NULL;
}

int main(void) {
    start(pester, (void *)pthread_self());
    int poller = epoll_create1(0), ends[2];
    sigset_t none;
    sigemptyset(&none);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 100000}, sizeof(struct timeval)) == 0);
    for (int call = 0; call < 3; call++) {
        struct timespec before, after;
        work(call, 200000);
        clock_gettime(CLOCK_MONOTONIC, &before);
        if (call == 0) CHECK(epoll_wait(poller, &(struct epoll_event){0}, 1, 100) == 0);
        if (call == 1) CHECK(sigtimedwait(&none, NULL, &(struct timespec){0, 100000000}) == -1 && errno == EAGAIN);
        if (call == 2) CHECK(read(ends[0], &after, 1) == -1 && errno == EAGAIN);
        clock_gettime(CLOCK_MONOTONIC, &after);
        // Never early, but for the kernel's rounding.
        CHECK((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec > 89000000);
    }
    puts("done");
}
