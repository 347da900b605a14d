// Instructions that cannot be copied, and flags that change what others do.
#include "common.h"

int main(void) {
    for (int i = 0; i < 20; i++) {
        // A far return, to the next instruction.
        __asm__ volatile("sub $128, %%rsp; mov %%cs, %%eax; push %%rax; lea 1f(%%rip), %%rax; push %%rax; lretq;"
                         "1: add $128, %%rsp" : : : "rax", "cc");
        // Alignment checking, over calls and branches.
        __asm__ volatile("sub $128, %%rsp; pushf; orl $0x40000, (%%rsp); popf; mov $1000, %%ecx;"
                         "1: nop; call 2f; loop 1b; jmp 3f; 2: ret;"
                         "3: pushf; andl $~0x40000, (%%rsp); popf; add $128, %%rsp" : : : "rcx", "cc");
        // `syscall` leaves its return address in rcx.
        uint64_t rcx, after;
        __asm__ volatile("mov $39, %%eax; syscall; 1: lea 1b(%%rip), %1" : "=c"(rcx), "=r"(after) : : "rax", "r11");
        CHECK(rcx == after);
        printf("%lx\n", work(i, 100000));
    }
}
