// Works, faults and takes signals in two threads until its input ends, checking every result. It prints its id first.
// With an argument it does not fault.
#include "common.h"

static volatile int done;
static char *guarded;
extern char faulting[], recovered[];

static void on_fault(int number, siginfo_t *info, void *context) {
    CHECK(PC(context) == (greg_t)faulting);
    PC(context) = (greg_t)recovered;
}

static void on_tick(int number, siginfo_t *info, void *context) { work(1, 10); }

static void *serve(void *calm) {
    for (uint64_t expected = work(1, 50000); !done; usleep(10)) {
        CHECK(work(1, 50000) == expected);
        if (!calm) __asm__ volatile("faulting: movb $0, (%0); recovered:" : : "r"(guarded));
    }
    return NULL;
}

int main(int argc, char **argv) {
    guarded = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, on_fault, 0);
    handle(SIGALRM, on_tick, SA_RESTART);
    tick_every(2000);
    pthread_t threads[] = {start(serve, argv[1]), start(serve, argv[1])};
    dprintf(1, "%d\n", getpid());
    while (getchar() != EOF) {}
    done = 1;
    join(threads[0]), join(threads[1]);
    puts("correct");
}
