// For linking with LeakSanitizer, which stops both threads with ptrace at exit.
#include "common.h"

static void *rest(void *unused) {
    for (;;) pause();
}

int main(void) {
    pthread_detach(start(rest, NULL));
    printf("%lx\n", work(1, 1000000));
    fflush(stdout);
}
