// Code that a tracer has to step or cannot read, in a program that has its own use for SIGTRAP.
#include "common.h"
#include <link.h>
#include <linux/perf_event.h>

__asm__(".text; probed: lea 1(%rdi), %eax; ret; emulated: push %rbx; pop %rbx; ret");
int probed(int);
void emulated(void);
extern char __executable_start[];

static volatile int traps;
static void on_trap(int number, siginfo_t *info, void *context) { traps++; }

static void far_return(void) {
    __asm__ volatile("sub $128, %%rsp; mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax; push %%rax; lretq;"
                     "1: add $128, %%rsp" : : : "rax", "cc");
}

// Puts a uprobe on a function, for this process only.
static int probe(char *program, void *function) {
    struct perf_event_attr event = {.size = sizeof event, .uprobe_path = (uint64_t)program};
    event.probe_offset = (char *)function - __executable_start;
    FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    return type && fscanf(type, "%u", &event.type) == 1 && syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv) {
    handle(SIGTRAP, on_trap, 0);
    puts(probe(argv[0], probed) && probe(argv[0], emulated) ? "probed" : "no uprobes");
    for (int i = 0; i < 20; i++, work(i, 50000)) CHECK(probed(i) == i + 1), emulated();
    CHECK(traps == 0);

    char *hidden = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(hidden, "\x8d\x47\x02\xc3", 4); // lea eax, [rdi + 2]; ret
    CHECK(mprotect(hidden, 4096, PROT_EXEC) == 0);
    for (int i = 0; i < 20; i++, getppid()) CHECK(((int (*)(int))hidden)(i) == i + 2);

    sigset_t trap;
    sigemptyset(&trap), sigaddset(&trap, SIGTRAP);
    sigprocmask(SIG_BLOCK, &trap, NULL);
    far_return();
    raise(SIGTRAP);
    CHECK(traps == 0);
    sigprocmask(SIG_UNBLOCK, &trap, NULL);
    CHECK(traps == 1);
    signal(SIGTRAP, SIG_IGN);
    far_return();
    CHECK(signal(SIGTRAP, SIG_DFL) == SIG_IGN);
}
