/* Threads in x86-64 assembly that has no unwind tables. */
#include "target.h"

void saves_registers(void);
void hides_address(void *address);
void sleeps(const struct timespec *span);

__asm__(".text\n"
        ".type saves_registers, @function\n"
        "saves_registers: push %r12; push %r13; sub $64, %rsp\n"
        "    mov $0x7fffffff, %ecx\n"
        "1:  dec %ecx; jnz 1b\n"
        "    add $64, %rsp; pop %r13; pop %r12; ret\n"
        ".size saves_registers, . - saves_registers\n"

        ".type hides_address, @function\n"
        "hides_address: push %rdi\n"
        "    mov $34, %eax; syscall\n" /* pause */
        "    pop %rdi; ret\n"
        ".size hides_address, . - hides_address\n"

        ".type sleeps, @function\n"
        "sleeps: pushq $0; pushq $0\n"
        "    xor %esi, %esi; mov $35, %eax; syscall\n" /* nanosleep */
        "    add $16, %rsp; ret\n"
        ".size sleeps, . - sleeps\n");

static FRAME void *spinner(void *unused)
{
    for (;;)
        saves_registers();
    return unused;
}

static FRAME void *own_return_address(void)
{
    return __builtin_return_address(0);
}

static FRAME void *has_returned(void)
{
    return own_return_address();
}

/* With frame pointers, one who takes the word on top of the stack for the return address finds a
 * whole stack, with has_returned() in this function's place. */
static FRAME void *misleader(void *unused)
{
    for (;;)
        hides_address(has_returned());
    return unused;
}

static FRAME void nap(void)
{
    sleeps(&(struct timespec){.tv_nsec = 30000000});
}

static FRAME void left(void)
{
    nap();
}

static FRAME void right(void)
{
    nap();
}

/* Only the frames beyond the assembly tell its two waits apart. */
static FRAME void *alternator(void *unused)
{
    for (;;) {
        left();
        right();
    }
    return unused;
}

int main(void)
{
    start_thread_named("spinner", spinner, NULL);
    start_thread_named("misleader", misleader, NULL);
    start_thread_named("alternator", alternator, NULL);
    announce_ready();
    for (;;)
        pause();
}
