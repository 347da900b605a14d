// Few enough instructions to single-step, with the C library, a signal and a fault among them.
#include "common.h"

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void skip(int number, siginfo_t *info, void *context) { PC(context) += number == SIGILL ? 2 : 0; }

int main(void) {
    int numbers[20];
    for (int i = 0; i < 20; i++) numbers[i] = work(i, 3) % 1000;
    qsort(numbers, 20, sizeof *numbers, compare);
    handle(SIGILL, skip, 0), handle(SIGUSR1, skip, 0);
    __asm__ volatile("nop; ud2");
    raise(SIGUSR1);
    printf("%d %.3f\n", numbers[7], numbers[9] / 7.0);
}
