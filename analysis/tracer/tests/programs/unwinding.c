// Whatever reads return addresses or switches stacks: longjmp, coroutines, backtraces and forced unwinding.
#include "common.h"
#include <execinfo.h>

static jmp_buf target;
static ucontext_t outer, inner;
static uint64_t state;

__attribute__((noinline)) static int descend(int depth, int (*bottom)(void)) {
    volatile int result = depth ? descend(depth - 1, bottom) : bottom();
    return result;
}

static int jump(void) { longjmp(target, 1); }
static int count_frames(void) { return backtrace((void *[64]){0}, 64); }
static int leave(void) { pthread_exit(NULL); }
static void cleaned(int *value) { state += *value; }

static void *unwind(void *unused) {
    __attribute__((cleanup(cleaned))) int value = 7;
    descend(10, leave);
    return unused;
}

static void coroutine(void) {
    for (;;) {
        state = work(state, 500);
        swapcontext(&inner, &outer);
    }
}

int main(void) {
    static char stack[1 << 16];
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&inner, coroutine, 0);
    for (volatile int i = 0; i < 2000; i++) {
        if (!setjmp(target)) descend(i % 30, jump);
        swapcontext(&outer, &inner);
        state += descend(i % 20, count_frames);
    }
    join(start(unwind, NULL));
    printf("%lx\n", state);
}
