// fork, vfork, posix_spawn, job control, and exec from a thread that is not the first.
#include "common.h"
#include <spawn.h>

static char *self;

static void *replace(void *unused) {
    work(1, 300000);
    execl(self, self, "last", NULL);
    return unused;
}

int main(int argc, char **argv) {
    self = argv[0];
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc > 1) return printf("%s %lx\n", argv[1], work(2, 300000)) & 15;
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) _exit(work(i, 300000) & 63);
        printf("%lx", work(i + 9, 300000));
        printf(" fork %x\n", status_of(child));

        static volatile uint64_t shared;
        if ((child = vfork()) == 0) {
            shared = work(i, 200000);
            execl(self, self, "vforked", NULL);
            _exit(1);
        }
        printf("vfork %x %lx\n", status_of(child), shared);

        CHECK(posix_spawn(&child, self, NULL, NULL, (char *[]){self, "spawned", NULL}, environ) == 0);
        printf("spawn %x\n", status_of(child));
    }
    CHECK(execl("/no/such/program", "x", NULL) == -1 && errno == ENOENT);

    volatile uint64_t *progress = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) for (;;) *progress += 1 + (work(1, 100) & 1);
    for (int i = 0, status; i < 5; i++) {
        for (uint64_t seen = *progress; *progress == seen;) usleep(500);
        kill(child, SIGSTOP);
        CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        uint64_t stopped_at = *progress;
        usleep(2000);
        CHECK(*progress == stopped_at);
        kill(child, SIGCONT);
    }
    kill(child, SIGTERM);
    printf("killed %x\n", status_of(child));

    start(replace, NULL);
    for (;;) work(1, 1000);
}
