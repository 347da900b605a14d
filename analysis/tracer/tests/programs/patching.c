// Code that changes, in each way that JITs change it.
#include "common.h"

typedef int (*function)(void);
enum { RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC, RWX = RW | RX, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static void emit(char *code, int value) { // mov eax, value; ret
    code[0] = 0xb8, code[5] = 0xc3;
    memcpy(code + 1, &value, 4);
}

static void expect(void *code, int value) {
    for (int i = 0; i < 2000; i++) CHECK(((function)code)() == value);
}

// A page of the program's own text, and a loop that waits for a flag and then runs straight into patched code.
__asm__(".text; .balign 4096; in_text: mov $1, %eax; ret; .balign 4096; also_in_text: mov $1, %eax; ret;"
        "waiter: cmpb $0, (%rdi); je 1f; waited_value: mov $0, %eax; ret; 1: pause; jmp waiter; waiter_end:");
extern char in_text[], also_in_text[], waiter[], waited_value[], waiter_end[];

static char *shared_code;
static volatile char patched;

static void *patch_for_other(void *unused) {
    for (int value = 1; value <= 100; value++) {
        while (patched) usleep(50);
        work(value, 3000);
        memcpy(shared_code + (waited_value - waiter) + 1, &value, 4);
        patched = 1;
    }
    return unused;
}

static sigjmp_buf escape;
static void on_fault(int number, siginfo_t *info, void *context) { siglongjmp(escape, 1); }

static void expect_fault(void *code) {
    if (!sigsetjmp(escape, 1)) CHECK(((function)code)() && 0);
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    char *rwx = mmap(NULL, 8192, RWX, PRIVATE, -1, 0), *flipped = mmap(NULL, 4096, RW, PRIVATE, -1, 0);
    int file = memfd_create("code", 0);
    CHECK(ftruncate(file, 4096) == 0);
    char *written = mmap(NULL, 4096, RW, MAP_SHARED, file, 0);
    char *views[] = {mmap(NULL, 4096, RX, MAP_SHARED, file, 0), mmap(NULL, 4096, RX, MAP_PRIVATE, file, 0)};

    for (int value = 1; value <= 40; value++) {
        emit(rwx, value), expect(rwx, value);
        emit(rwx + 4093, value), expect(rwx + 4093, value); // Across two pages.
        emit(written, value), expect(views[0], value), expect(views[1], value);

        CHECK(mprotect(flipped, 4096, RW) == 0);
        expect_fault(flipped);
        emit(flipped, value);
        CHECK(mprotect(flipped, 4096, RX) == 0);
        expect(flipped, value);

        // It stores into its own next instruction: mov [rip + 1], edi; mov eax, 0; ret.
        memcpy(rwx + 64, "\x89\x3d\x01\0\0\0\xb8\0\0\0\0\xc3", 12);
        CHECK(((int (*)(int))(rwx + 64))(value) == value);

        if (value % 10) continue;
        CHECK(munmap(rwx, 8192) == 0);
        expect_fault(rwx);
        CHECK(mmap(rwx, 8192, RWX, PRIVATE | MAP_FIXED, -1, 0) == rwx);

        expect(in_text, value == 10 ? 1 : value - 10);
        CHECK(mprotect(in_text, 4096, RWX) == 0);
        emit(in_text, value);
        CHECK(mprotect(in_text, 4096, RX) == 0);
        expect(in_text, value);
    }

    // As a debugger would, with no change of protection. Some kernels forbid it.
    expect(also_in_text, 1);
    if (pwrite(open("/proc/self/mem", O_RDWR), "\2", 1, (off_t)also_in_text + 1) == 1) expect(also_in_text, 2);

    shared_code = memcpy(rwx, waiter, waiter_end - waiter);
    pthread_t patcher = start(patch_for_other, NULL);
    for (int value = 1; value <= 100; value++, patched = 0) {
        while (!patched) sched_yield(), work(1, 100);
        CHECK(((int (*)(volatile char *))shared_code)(&patched) == value);
    }
    join(patcher);
    puts("done");
}
