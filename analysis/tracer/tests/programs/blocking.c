// System calls that block. No handler runs in the first part, so none may fail or come up short.
#include "common.h"
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { SIZE = 1 << 20 };
static char sent[SIZE], received[SIZE];
static int ends[2];
static pthread_t main_thread;

// Under ptrace, even a signal that is ignored wakes a blocked thread.
static void pester(void) {
    usleep(300);
    pthread_kill(main_thread, SIGWINCH);
}

static void *read_slowly(void *unused) {
    for (long done = 0, got; done < SIZE; done += got, pester()) CHECK((got = read(ends[0], received + done, SIZE - done)) > 0);
    return unused;
}

static void *write_slowly(void *unused) {
    for (long done = 0; done < SIZE; done += SIZE / 16, pester()) CHECK(write(ends[1], sent + done, SIZE / 16) == SIZE / 16);
    return unused;
}

static void *write_late(void *unused) {
    for (int i = 0; i < 10; i++) pester();
    CHECK(write(ends[1], "x", 1) == 1);
    return unused;
}

static void on_tick(int number, siginfo_t *info, void *context) {}

#define TRANSFER(partner, call) do {                                  \
    memset(received, 0, SIZE);                                        \
    pthread_t other = start(partner, NULL);                           \
    CHECK(call == SIZE);                                              \
    join(other);                                                      \
    CHECK(memcmp(sent, received, SIZE) == 0);                         \
} while (0)

// Connects `ends` through the loopback interface, if there is one.
static int connect_by_tcp(void) {
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&place;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, address, sizeof place) || listen(server, 1)) return 0;
    CHECK(getsockname(server, address, &(socklen_t){sizeof place}) == 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    return connect(ends[1], address, sizeof place) == 0 && (ends[0] = accept(server, NULL, NULL)) >= 0;
}

int main(void) {
    main_thread = pthread_self();
    CHECK(getrandom(sent, SIZE, 0) == SIZE);
    struct iovec parts[] = {{sent, 100000}, {sent + 100000, 0}, {sent + 100000, SIZE - 100000}};
    CHECK(pipe(ends) == 0);
    TRANSFER(read_slowly, write(ends[1], sent, SIZE));
    TRANSFER(read_slowly, writev(ends[1], parts, 3));
    char room[64];
    struct msghdr roomy = {NULL, 0, &(struct iovec){received, SIZE}, 1, room, sizeof room};
    if (connect_by_tcp()) TRANSFER(write_slowly, recvmsg(ends[0], &roomy, MSG_WAITALL));
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    TRANSFER(read_slowly, send(ends[1], sent, SIZE, 0));
    TRANSFER(read_slowly, sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0));
    TRANSFER(write_slowly, recv(ends[0], received, SIZE, MSG_WAITALL));
    struct iovec halves[] = {{received, SIZE / 2}, {received + SIZE / 2, SIZE / 2}};
    TRANSFER(write_slowly, recvmsg(ends[0], &(struct msghdr){.msg_iov = halves, .msg_iovlen = 2}, MSG_WAITALL));
    int file = memfd_create("sent", 0), tube[2];
    CHECK(write(file, sent, SIZE) == SIZE);
    TRANSFER(read_slowly, sendfile(ends[1], file, &(off_t){0}, SIZE));
    CHECK(pipe(tube) == 0 && fcntl(tube[1], F_SETPIPE_SZ, SIZE) == SIZE && write(tube[1], sent, SIZE) == SIZE);
    TRANSFER(read_slowly, splice(tube[0], NULL, ends[1], NULL, 2 * SIZE, 0));
    for (int i = 0, noise = open("/dev/urandom", O_RDONLY); i < 5; i++) {
        CHECK(read(noise, received, SIZE) == SIZE && getrandom(received, SIZE, 0) == SIZE);
    }

    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event) == 0);
    pthread_t other = start(write_late, NULL);
    CHECK(epoll_wait(poller, &event, 1, -1) == 1 && read(ends[0], received, 1) == 1);
    join(other);
    for (int i = 0; i < 3; i++) {
        work(i, 200000);
        CHECK(epoll_wait(poller, &event, 1, 25) == 0);
    }
    other = start(write_late, NULL);
    CHECK(usleep(30000) == 0 && read(ends[0], received, 1) == 1);
    join(other);

    // With a handler, calls fail or restart as the program asked.
    handle(SIGALRM, on_tick, 0);
    tick_every(2000);
    CHECK(read(ends[0], received, 1) == -1 && errno == EINTR);
    CHECK(epoll_wait(poller, &event, 1, -1) == -1 && errno == EINTR);
    handle(SIGALRM, on_tick, SA_RESTART);
    other = start(write_late, NULL);
    CHECK(read(ends[0], received, 1) == 1);
    join(other);
    puts("done");
}
