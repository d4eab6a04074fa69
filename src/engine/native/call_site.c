#include "engine/native/call_site.h"

#include <string.h>

#ifdef __x86_64__
#include "symbols/unwind/x86_64.h"

static const unsigned argument_registers[SYSCALL_ARGUMENTS] = {X86_RDI, X86_RSI, X86_RDX,
                                                               X86_R10, X86_R8,  X86_R9};

/* The kernel overwrites the number, but most callers load it just before the `syscall` instruction.
 * That instruction leaves the pc in rcx, which an interrupt at the same place does not. */
static long find_number(pid_t tid, const struct registers *registers)
{
    uint8_t code[7];
    if (registers->values[X86_RCX] != registers->pc ||
        process_read_memory(tid, registers->pc - sizeof code, code, sizeof code) != sizeof code)
        return SYSCALL_NONE;
    if (code[0] == 0xb8 && memcmp(code + 3, "\0\0\x0f\x05", 4) == 0) /* mov $N, %eax; syscall */
        return code[1] | code[2] << 8;
    return memcmp(code + 3, "\x31\xc0\x0f\x05", 4) == 0 ? 0 : SYSCALL_NONE; /* xor %eax, %eax */
}
#else
static const unsigned argument_registers[SYSCALL_ARGUMENTS] = {0, 1, 2, 3, 4, 5};

static long find_number(pid_t tid, const struct registers *registers)
{
    const uint32_t svc = 0xd4000001;
    uint32_t code = 0;
    process_read_memory(tid, registers->pc - sizeof code, &code, sizeof code);
    return code == svc ? (long)(registers->values[8] & UINT16_MAX) : SYSCALL_NONE;
}
#endif

void call_site_read(pid_t tid, const struct registers *registers, struct thread_syscall *call)
{
    *call = (struct thread_syscall){.number = find_number(tid, registers),
                                    .sp = registers->values[architecture.sp],
                                    .pc = registers->pc};
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        call->arguments[i] = registers->values[argument_registers[i]];
}
