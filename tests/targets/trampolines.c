/* Threads in x86-64 code that has no unwind tables and leaves by a computed jump, as the dispatch
 * stubs of Java and Node do. With an argument, they run a copy of that code in anonymous memory. */
#include <string.h>
#include <sys/mman.h>

#include "target.h"

typedef void routine(void *argument);
extern char code_start[], code_end[];
routine stub, before_prologue, in_prologue, adds_argument, switch_loop;

#define DELAY "mov $0x7fffffff, %ecx; 1: dec %ecx; jnz 1b\n"

__asm__(".text\n"
        "code_start:\n"
        "stub:" DELAY "jmp *%rdi\n"

        "before_prologue:" DELAY "jz 4f; call *%rdi; ud2\n"
        "4: push %rbp; mov %rsp, %rbp; leave; jmp *%rdi\n"

        "in_prologue: push %rbp;" DELAY "mov %rsp, %rbp; leave; jmp *%rdi\n"

        "adds_argument:" DELAY "pop %rcx; push %rax; push %rcx; lea 3f(%rip), %rax; jmp *%rax\n"
        "3: pop %rcx; pop %rax; push %rcx; ret\n"

        /* This one has a frame, with a stale return address on top. */
        "switch_loop: push %rbp; mov %rsp, %rbp; push %rdi; push %rdi; lea 2f(%rip), %rax\n"
        "2:" DELAY "jmp *%rax\n"
        "code_end:");

static char *code = code_start;

static routine *placed(routine *original)
{
    return (routine *)(code + ((char *)original - code_start));
}

static FRAME void nothing(void)
{
}

static FRAME void *own_return_address(void)
{
    return __builtin_return_address(0);
}

static FRAME void *has_returned(void)
{
    return own_return_address();
}

static FRAME void caller(routine *callee)
{
    placed(callee)(callee == switch_loop ? has_returned() : (void *)nothing);
}

static FRAME void *run(void *callee)
{
    for (;;)
        caller((routine *)callee);
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(code, code_start, (size_t)(code_end - code_start));
        mprotect(code, 4096, PROT_READ | PROT_EXEC);
    }
    start_thread_named("stub", run, (void *)stub);
    start_thread_named("before_prologue", run, (void *)before_prologue);
    start_thread_named("in_prologue", run, (void *)in_prologue);
    start_thread_named("adds_argument", run, (void *)adds_argument);
    start_thread_named("switch_loop", run, (void *)switch_loop);
    usleep(100000);
    announce_ready();
    for (;;)
        pause();
}
