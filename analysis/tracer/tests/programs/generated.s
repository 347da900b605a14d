# The fixed part of a generated program. The generator fills in the capitalised words, and appends f0 and `end`.
.intel_syntax noprefix
.section .note.GNU-stack, "", @progbits

.data
.balign 4096 # Away from the code, which may be in the same writable segment.
data: .fill 16, 8, 0x12345677
pointer: .quad 0
origin: .quad 0
action: .quad 0, 0x14000004, 0, 0 # SA_RESTART, SA_RESTORER and SA_SIGINFO.
timer: .quad 0, INTERVAL, 0, INTERVAL
digits: .fill 8, 1, 0

.text
.globl _start
_start:
    lea rax, [rip + _start]
    mov [rip + origin], rax
    lea rax, [rip + on_tick]
    mov [rip + action], rax
    lea rax, [rip + return_from_signal]
    mov [rip + action + 16], rax
    mov eax, 13; mov edi, 14; lea rsi, [rip + action]; xor edx, edx; mov r10d, 8; syscall # rt_sigaction
    mov eax, 38; xor edi, edi; lea rsi, [rip + timer]; syscall # setitimer
    .irp register, rax, rcx, rdx, rbx, rsi, rdi, rbp, r8, r9, r10, r11, r13, r14
    mov \register, 1
    .endr
    mov r15d, ROUNDS
1:  call f0
    adc r14, r15
    .irp register, rax, rcx, rdx, rbx, rsi, rdi, rbp, r8, r9, r10, r11, r13
    crc32 r14, \register
    lea \register, [r14 + \register * 2]
    .endr
    sub r15, 1
    jnz 1b

    lea rsi, [rip + digits]
    .irp index, 0, 1, 2, 3, 4, 5, 6, 7
    mov eax, r14d; and eax, 15; add eax, 'a'; mov [rsi + \index], al; shr r14, 4
    .endr
    mov eax, 1; mov edi, 1; mov edx, 8; syscall # write
    xor edi, edi
exit:
    mov eax, 231; syscall

on_tick:
    mov edi, 99
    mov rax, [rdx + 168] # The interrupted rip.
    lea rcx, [rip + _start]; cmp rax, rcx; jb exit
    lea rcx, [rip + end]; cmp rax, rcx; jae exit
    ret
return_from_signal:
    mov eax, 15; syscall

