// Children that limit their address space or lock their memory, after running for long enough to have been traced.
#include "common.h"
#include <sys/resource.h>

static volatile int done;

static void *spin(void *unused) {
    while (!done) work(1, 1000), usleep(100);
    return unused;
}

// A burst that begins or ends just now may have its lane in place for a moment.
static int has_room(void) {
    for (int tries = 0; tries < 100; tries++, usleep(20000))
        if (mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) return 1;
    return 0;
}

int main(void) {
    for (int locks = 0; locks < 2; locks++) {
        pid_t child = fork();
        if (child == 0) {
            pthread_t other = start(spin, NULL);
            work(1, 20000000);
            // Whether this is allowed depends on the user.
            if (locks) mlockall(MCL_CURRENT | MCL_ONFAULT);
            else CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){200 << 20, 200 << 20}) == 0);
            CHECK(has_room());
            work(1, 2000000);
            done = 1;
            _exit(join(other));
        }
        printf("%x\n", status_of(child));
        fflush(stdout);
    }
}
