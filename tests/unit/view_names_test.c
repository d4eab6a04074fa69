#include "base/random.h"
#include "profile/view/names.h"
#include "sketch.h"

static void assert_short(const char *name, const char *expected)
{
    struct buffer out = {0};
    buffer_append_text(&out, "kept ");
    short_name(&out, name);
    assert_memory_equal(out.data, "kept ", 5);
    assert_string_equal(out.data + 5, expected);
    buffer_free(&out);
}

static void shortens_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"void a::b<int>::c(char) const", "a::b<>::c"},
        {"std::vector<int, std::allocator<int> >& f<a<b> >(int (*)(int)) &&", "f<>"},
        {"char const* *f<int>()", "f<>"},
        {"decltype (g({parm#1})) f<int>(int)", "f<>"},
        {"decltype(auto) f<int>(int)", "f<>"},
        {"std::enable_if<(1)<(2), void>::type f<1>()", "f<>"},
        {"f<((1)>(2))>(int)", "f<>"},
        {"f<decltype (a->b), &A::operator>(int)>(int)", "f<>"},
        {"A::~A()", "A::~A"},
        {"md::get[abi:cxx11](Option const&) const", "md::get"},
        {"f(int) [clone .cold]", "f [clone .cold]"},
        {"non-virtual thunk to A::f(int)", "non-virtual thunk to A::f"},
        {"A::operator<(A const&) const", "A::operator<"},
        {"bool operator< <int>(A<int>, A<int>)", "operator< <>"},
        {"operator<<int>", "operator< <>"},
        {"std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<< <>"},
        {"operator<<(std::ostream&, A const&)", "operator<<"},
        {"A<int>::operator->() const", "A<>::operator->"},
        {"A::operator>>=(int)", "A::operator>>="},
        {"A::operator<=>(A)", "A::operator<=>"},
        {"A::operator()(int) const", "A::operator()"},
        {"void A::operator()<int>(int)", "A::operator()<>"},
        {"A::operator[](unsigned long)", "A::operator[]"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"A::operator unsigned long() const", "A::operator unsigned long"},
        {"A::operator char const*() const", "A::operator char const*"},
        {"A::operator std::view<char>", "A::operator std::view<>"},
        {"my_operator<int>(int)", "my_operator<>"},
        {"operators::f(int)", "operators::f"},
        {"A::f(int) const::{lambda(int, B<c>)#2}::operator()(int) const",
         "A::f::{lambda#2}::operator()"},
        {"A::f(B*)::<lambda(int)>::operator()", "A::f::<lambda>::operator()"},
        {"std::_H<void(), A::f(B*)::<lambda()> >::_M_invoke(const D &)", "std::_H<>::_M_invoke"},
        {"(anonymous namespace)::f(int)", "(anonymous namespace)::f"},
        {"void (anonymous namespace)::f<int>(int)", "(anonymous namespace)::f<>"},
        {"a::(anonymous namespace)::B::f((anonymous namespace)::C)",
         "a::(anonymous namespace)::B::f"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop",
         "<alloc::vec::Vec<> as core::ops::Drop>::drop"},
        {"core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place::<>"},
        {"a::<impl b::C for D<E>>::f", "a::<impl b::C for D<>>::f"},
        {"__GI___libc_read", "read"},
        {"__libc_pread64", "pread"},
        {"__GI___poll", "poll"},
        {"__GI_fdatasync", "fdatasync"},
        {"___pthread_cond_clockwait64", "pthread_cond_clockwait"},
        {"__GI___lll_lock_wait", "__lll_lock_wait"},
        {"__GI___futex_abstimed_wait_cancelable64", "__futex_abstimed_wait_cancelable64"},
        {"__libc_start_main_impl", "__libc_start_main"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_short(cases[i][0], cases[i][1]);
        assert_short(cases[i][1], cases[i][1]);
    }
}

static void leaves_other_names_alone(void **state)
{
    (void)state;
    static const char *const names[] = {
        "",
        "main",
        "???",
        "_read",
        "__GI_",
        "__libc_fatal",
        "__pthread_cond_wait_common",
        "[stack cut]",
        "libc.so.6+0x8f5d0",
        "<signal handler called>",
        "main.(*Server).Serve",
        "run (worker.py:12)",
        "java/lang/Thread.<init>",
        "std::rt::lang_start::{{closure}}",
        "two words",
        "cut<short(int, ",
        "gr\xc3\xb6\xc3\x9f",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_short(names[i], names[i]);
}

static void never_empties_a_name(void **state)
{
    (void)state;
    static const char *const pieces[] = {"<", ">", "(", ")",  "{",     "}",        "[",     "]",
                                         " ", "a", "*", "::", "[abi:", "operator", " const"};
    uint64_t seed = 1;
    struct buffer name = {0}, out = {0};
    for (int i = 0; i < 50000; i++) {
        buffer_truncate(&name, 0);
        buffer_truncate(&out, 0);
        for (uint32_t count = 1 + random_below(&seed, 8); count; count--)
            buffer_append_text(&name, pieces[random_below(&seed, COUNT_OF(pieces))]);
        char *exact = must_strdup(buffer_text(&name));
        short_name(&out, exact);
        if (!out.length)
            fail_msg("nothing is left of '%s'", exact);
        free(exact);
    }
    buffer_free(&name);
    buffer_free(&out);
}

static void finds_pools(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"msgr-worker-12", "msgr-worker"},
        {"msgr-worker-*", "msgr-worker"},
        {"rocksdb:low0", "rocksdb:low"},
        {"worker (3)", "worker"},
        {"pool-1-thread-2", "pool-1-thread"},
        {"tp_osd_tp", "tp_osd_tp"},
        {"log (old)", "log (old)"},
        {"io_", "io_"},
        {"7", ""},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(pool_name_length(cases[i][0]), strlen(cases[i][1]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortens_names),
        cmocka_unit_test(leaves_other_names_alone),
        cmocka_unit_test(never_empties_a_name),
        cmocka_unit_test(finds_pools),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
