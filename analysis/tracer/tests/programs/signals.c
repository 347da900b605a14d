// Timer signals on an alternate stack, which check where they interrupted; and queued signals, which must all arrive.
#include "common.h"
#include <dlfcn.h>

static char alternate[1 << 16];
static volatile int ticks;
static volatile long queued, sum;
static void *volatile places[4096];

static void on_tick(int number, siginfo_t *info, void *context) {
    char here;
    CHECK(alternate < &here && &here < alternate + sizeof alternate);
    places[ticks++ % 4096] = (void *)PC(context);
}

static void on_queued(int number, siginfo_t *info, void *context) {
    CHECK(info->si_value.sival_int == queued++);
    sum += work(queued, 500) & 255;
}

int main(void) {
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    handle(SIGALRM, on_tick, SA_ONSTACK | SA_RESTART);
    handle(SIGRTMIN + 3, on_queued, SA_RESTART);
    tick_every(1000);
    for (int i = 0; i < 200; i++) {
        CHECK(sigqueue(getpid(), SIGRTMIN + 3, (union sigval){.sival_int = i}) == 0);
        sum += work(i, 20000) & 255;
    }
    while (ticks < 50) work(1, 1000);
    tick_every(0);
    Dl_info module;
    for (int i = 0; i < ticks && i < 4096; i++) CHECK(dladdr(places[i], &module));
    printf("%ld %ld\n", queued, sum);
    fflush(stdout);
    raise(SIGUSR1);
}
