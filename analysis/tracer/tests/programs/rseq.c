// Per-processor counters that only restartable sequences protect. A lost restart loses counts.
#include "common.h"
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>

static struct { long count, padding[15]; } counters[4096];

static void increment(void) {
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
restart:;
    int cpu = *(volatile uint32_t *)&area->cpu_id_start;
    __asm__ goto(".pushsection __rseq_cs, \"aw\"; .balign 32; 3: .long 0, 0; .quad 1f, 2f - 1f, 4f; .popsection;"
                 "lea 3b(%%rip), %%rax; mov %%rax, %0;"
                 "1: cmp %1, %2; jne 4f; mov %3, %%rax; .rept 4; pause; .endr; inc %%rax; mov %%rax, %3; 2:"
                 ".pushsection .text.unlikely, \"ax\"; .long 0x53053053; 4: jmp %l[restart]; .popsection"
                 : : "m"(area->rseq_cs), "r"(cpu), "m"(area->cpu_id), "m"(counters[cpu].count)
                 : "rax", "memory", "cc" : restart);
}

static void *count(void *unused) {
    for (int i = 0; i < 200000; i++) {
        increment();
        if (i % 1000 == 0) getppid();
    }
    return unused;
}

int main(void) {
    if (__rseq_size == 0) return puts("no rseq") < 0;
    pthread_t threads[6];
    for (int i = 0; i < 6; i++) threads[i] = start(count, NULL);
    for (int i = 0; i < 6; i++) join(threads[i]);
    long total = 0;
    for (int cpu = 0; cpu < 4096; cpu++) total += counters[cpu].count;
    printf("%ld\n", total);
}
#else
int main(void) { puts("no rseq"); }
#endif
