// Faults whose handlers look at the program counter and the registers, and change them, as HotSpot's do.
#include "common.h"

static volatile greg_t pc, rcx, rsp, resume;
static void *volatile address;
static sigjmp_buf escape;

static void on_fault(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    pc = PC(context), rcx = registers[REG_RCX], rsp = registers[REG_RSP], address = info->si_addr;
    if (!resume) siglongjmp(escape, 1);
    PC(context) = resume;
}

// Runs `setup`, then `instruction`, which must report `offset` bytes from its start with the registers unchanged.
#define EXPECT_FAULT(setup, instruction, offset) ({                                                             \
    greg_t at, stack;                                                                                           \
    __asm__ volatile("lea 2f(%%rip), %%rax; mov %%rax, %2; lea 1f(%%rip), %0; mov %%rsp, %1; mov $77, %%ecx;"   \
                     setup "; 1: " instruction "; 2:"                                                           \
                     : "=&r"(at), "=&r"(stack), "=m"(resume) : : "rax", "rcx", "rdx", "memory", "cc");          \
    CHECK(pc == at + offset && rcx == 77 && rsp == stack);                                                      \
    (void *)at;                                                                                                 \
})

__attribute__((used)) static const uint64_t constant = 1;

static int recurse(volatile int depth) { return depth < 0 ? 0 : recurse(depth + 1) + depth; }

static void *overflow(void *unused) {
    static char alternate[1 << 16];
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    resume = 0;
    if (!sigsetjmp(escape, 1)) recurse(0);
    return unused;
}

int main(void) {
    int faults[] = {SIGSEGV, SIGFPE, SIGILL, SIGTRAP};
    for (int i = 0; i < 4; i++) handle(faults[i], on_fault, SA_ONSTACK);
    void *data = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 30; i++) {
        EXPECT_FAULT("xor %%eax, %%eax", "mov 8(%%rax), %%rdx", 0);
        CHECK(address == (void *)8);
        EXPECT_FAULT("", "incq constant(%%rip)", 0);
        EXPECT_FAULT("xor %%eax, %%eax", "call *16(%%rax)", 0);
        EXPECT_FAULT("xor %%eax, %%eax", "jmp *16(%%rax)", 0);
        void *at = EXPECT_FAULT("xor %%eax, %%eax", "div %%eax", 0);
        CHECK(address == at);
        at = EXPECT_FAULT("", "ud2", 0);
        CHECK(address == at);
        EXPECT_FAULT("", ".byte 0x06", 0); // No such instruction in 64-bit mode.
        EXPECT_FAULT("", "int3", 1);
        EXPECT_FAULT("", "hlt", 0);

        resume = 0;
        void *nowhere[] = {NULL, data};
        for (int j = 0; j < 2; j++) {
            if (!sigsetjmp(escape, 1)) ((void (*)(void))nowhere[j])();
            CHECK(pc == (greg_t)nowhere[j]);
        }
        printf("%lx\n", work(i, 100000));
    }
    join(start(overflow, NULL));
    fflush(stdout);
    signal(SIGSEGV, SIG_DFL);
    return *(volatile int *)8;
}
