/* Reading x86-64 code, and DWARF expressions. Whole stacks are tested in tests/cli/stacks.bats. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>

#include "base/alloc.h"
#include "base/random.h"
#include "symbols/unwind/code_analysis.h"
#include "symbols/unwind/expression.h"
#include "symbols/unwind/x86_64.h"

#define CODE(text) ((struct code){(const uint8_t *)(text), START, START + sizeof(text) - 1})
#define CALL "\xe8\x00\x10\x00\x00"
#define PROLOGUE "\x55\x48\x89\xe5" /* push %rbp; mov %rsp, %rbp */

enum {
    START = 0x1000
};

static void check_instruction(struct code code, enum x86_effect effect, int64_t amount)
{
    struct x86_instruction found = x86_decode(code.bytes, code.end - code.start);
    assert_int_equal(found.length, code.end - code.start);
    assert_int_equal(found.effect, effect);
    assert_int_equal(found.amount, amount);
}

static void instructions_are_decoded(void **state)
{
    (void)state;
    check_instruction(CODE("\x48\x81\xec\x00\x01\x00\x00"), X86_ADD_TO_SP, -256); /* sub */
    check_instruction(CODE("\x48\x83\xc4\x80"), X86_ADD_TO_SP, -128);             /* add */
    check_instruction(CODE("\x49\x83\xc4\x08"), X86_OTHER, 0);                    /* to r12 */
    check_instruction(CODE("\x48\x29\xc4"), X86_LOSE_SP, 0);                      /* alloca */
    check_instruction(CODE("\x48\x8d\x65\xd8"), X86_SP_FROM_FP, -40);             /* lea */
    check_instruction(CODE("\x41\x5d"), X86_POP, X86_R13);
    check_instruction(CODE("\x0f\x84\xf0\xff\xff\xff"), X86_BRANCH, -16);
    check_instruction(CODE("\x48\xb8\x01\x02\x03\x04\x05\x06\x07\x08"), X86_OTHER, 0); /* movabs */
    check_instruction(CODE("\x66\xc7\x44\x24\x08\x01\x00"), X86_OTHER, 0);             /* movw */
    check_instruction(CODE("\xc4\xe3\x7d\x18\xc1\x01"), X86_OTHER, 0);                 /* AVX */
    check_instruction(CODE("\x62\xf1\xfe\x48\x6f\x47\x01"), X86_OTHER, 0);             /* AVX-512 */
}

static bool refers_to_its_end(struct code code)
{
    return code_refers_to(&code, code.end, code.end + 1);
}

static void jumps_and_addresses_are_references(void **state)
{
    (void)state;
    assert_true(refers_to_its_end(CODE("\xe9\x01\x00\x00\x00\xc3")));         /* jmp */
    assert_true(refers_to_its_end(CODE("\x48\x8d\x3d\x01\x00\x00\x00\xc3"))); /* lea */
    assert_false(refers_to_its_end(CODE("\xe8\x01\x00\x00\x00\xc3")));        /* call */
    assert_false(refers_to_its_end(CODE("\xb8\x01\x00\x00\x00\xc3")));        /* mov */
    assert_false(refers_to_its_end(CODE("\x0f\x1f\x80\x00\x00\x00\x00")));    /* nop */
}

static void layout_is_read_from_the_way_out(void **state)
{
    (void)state;
    /* add $16, %rsp; pop %rbx; ret */
    struct code code = CODE(CALL "\x48\x83\xc4\x10\x5b\xc3");
    struct frame_layout layout;
    assert_true(code_follows_call(&code, START + 5));
    assert_false(code_follows_call(&code, START + 9));
    assert_true(code_frame_layout(&code, START + 5, true, &layout));
    assert_int_equal(layout.base, X86_RSP);
    assert_int_equal(layout.offset, 32);
    assert_int_equal(layout.saved, 1 << X86_RBX | 1 << X86_RIP);
    assert_int_equal(layout.slots[X86_RBX], -16);
}

static void the_next_function_is_not_taken_for_the_way_out(void **state)
{
    (void)state;
    struct code code = CODE(CALL "\x53" CALL "\x5b\xc3");
    struct frame_layout layout;
    assert_false(code_frame_layout(&code, START + 5, true, &layout));
}

static void depth_counts_pushed_arguments(void **state)
{
    (void)state;
    /* sub $32, %rsp; call; push %rax; push %rax; call; leave; ret */
    struct code code = CODE(PROLOGUE "\x48\x83\xec\x20" CALL "\x50\x50" CALL "\xc9\xc3");
    int64_t depth = 0;
    assert_true(code_frame_depth(&code, START + 13, &depth));
    assert_int_equal(depth, 32);
    assert_true(code_frame_depth(&code, START + 20, &depth));
    assert_int_equal(depth, 48);
}

static void a_frame_that_grows_has_no_depth(void **state)
{
    (void)state;
    /* The alloca comes after the call, but a loop leads back. */
    struct code code = CODE(PROLOGUE CALL "\x48\x29\xc4\x75\xf6\xc9\xc3");
    int64_t depth = 0;
    assert_false(code_frame_depth(&code, START + 9, &depth));
}

static void any_bytes_can_be_read(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int round = 0; round < 5000; round++) {
        uint8_t bytes[48] = PROLOGUE;
        for (size_t i = 4; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)random_next(&seed);
        struct code code = {bytes, START, START + sizeof bytes};
        size_t at = random_below(&seed, sizeof bytes);
        struct x86_instruction found = x86_decode(bytes + at, sizeof bytes - at);
        assert_true(found.effect == X86_HALT || found.length <= sizeof bytes - at);
        struct frame_layout layout;
        int64_t depth = 0;
        if (code_frame_layout(&code, START + at, false, &layout))
            assert_true(layout.offset >= 8);
        if (code_frame_depth(&code, START + at, &depth))
            assert_true(depth >= 0);
        assert_true(code_stub_layout(&code, START + at).return_offset <= 4096);
    }
}

static void the_rule_for_a_plt_depends_on_the_pc(void **state)
{
    (void)state;
    Dwarf_Op ops[] = {
        {.atom = DW_OP_breg7, .number = 8},
        {.atom = DW_OP_breg16},
        {.atom = DW_OP_lit15},
        {.atom = DW_OP_and},
        {.atom = DW_OP_lit11},
        {.atom = DW_OP_ge},
        {.atom = DW_OP_lit3},
        {.atom = DW_OP_shl},
        {.atom = DW_OP_plus},
    };
    struct expression cfa = {ops, COUNT_OF(ops)};
    struct registers registers = {0};
    struct frame_state machine = {.registers = &registers};
    uint64_t value = 0;
    assert_false(expression_value(&cfa, &machine, &value));
    assert_true(machine.lacked_register);

    registers_set(&registers, X86_RSP, 800);
    for (uint64_t pc = START; pc < START + 16; pc++) {
        registers_set(&registers, X86_RIP, pc);
        assert_true(expression_value(&cfa, &machine, &value));
        assert_int_equal(value, pc < START + 11 ? 808 : 816);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_are_decoded),
        cmocka_unit_test(jumps_and_addresses_are_references),
        cmocka_unit_test(layout_is_read_from_the_way_out),
        cmocka_unit_test(the_next_function_is_not_taken_for_the_way_out),
        cmocka_unit_test(depth_counts_pushed_arguments),
        cmocka_unit_test(a_frame_that_grows_has_no_depth),
        cmocka_unit_test(any_bytes_can_be_read),
        cmocka_unit_test(the_rule_for_a_plt_depends_on_the_pc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
