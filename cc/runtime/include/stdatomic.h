/* C17 7.17: atomics. There is one thread, so every type is lock-free and every order is the same. */
#ifndef _Z_STDATOMIC_H
#define _Z_STDATOMIC_H

#include <stddef.h>
#include <stdint.h>

/* clang keeps gcc's builtins for plain objects, and has its own for atomic ones. */
#ifdef __clang__
#define __Z_ATOMIC(gcc, clang) __c11_atomic_##clang
#define __Z_COMPARE_EXCHANGE __c11_atomic_compare_exchange_strong
#else
#define __Z_ATOMIC(gcc, clang) __atomic_##gcc
#define __Z_COMPARE_EXCHANGE(object, expected, desired, success, failure) \
    __atomic_compare_exchange_n(object, expected, desired, 0, success, failure)
#endif

typedef enum {
    memory_order_relaxed,
    memory_order_consume,
    memory_order_acquire,
    memory_order_release,
    memory_order_acq_rel,
    memory_order_seq_cst
} memory_order;

typedef _Atomic _Bool atomic_bool;
typedef _Atomic char atomic_char;
typedef _Atomic signed char atomic_schar;
typedef _Atomic unsigned char atomic_uchar;
typedef _Atomic short atomic_short;
typedef _Atomic unsigned short atomic_ushort;
typedef _Atomic int atomic_int;
typedef _Atomic unsigned atomic_uint;
typedef _Atomic long atomic_long;
typedef _Atomic unsigned long atomic_ulong;
typedef _Atomic long long atomic_llong;
typedef _Atomic unsigned long long atomic_ullong;
typedef _Atomic uint_least16_t atomic_char16_t;
typedef _Atomic uint_least32_t atomic_char32_t;
typedef _Atomic wchar_t atomic_wchar_t;
typedef _Atomic int_least8_t atomic_int_least8_t;
typedef _Atomic uint_least8_t atomic_uint_least8_t;
typedef _Atomic int_least16_t atomic_int_least16_t;
typedef _Atomic uint_least16_t atomic_uint_least16_t;
typedef _Atomic int_least32_t atomic_int_least32_t;
typedef _Atomic uint_least32_t atomic_uint_least32_t;
typedef _Atomic int_least64_t atomic_int_least64_t;
typedef _Atomic uint_least64_t atomic_uint_least64_t;
typedef _Atomic int_fast8_t atomic_int_fast8_t;
typedef _Atomic uint_fast8_t atomic_uint_fast8_t;
typedef _Atomic int_fast16_t atomic_int_fast16_t;
typedef _Atomic uint_fast16_t atomic_uint_fast16_t;
typedef _Atomic int_fast32_t atomic_int_fast32_t;
typedef _Atomic uint_fast32_t atomic_uint_fast32_t;
typedef _Atomic int_fast64_t atomic_int_fast64_t;
typedef _Atomic uint_fast64_t atomic_uint_fast64_t;
typedef _Atomic intptr_t atomic_intptr_t;
typedef _Atomic uintptr_t atomic_uintptr_t;
typedef _Atomic size_t atomic_size_t;
typedef _Atomic ptrdiff_t atomic_ptrdiff_t;
typedef _Atomic intmax_t atomic_intmax_t;
typedef _Atomic uintmax_t atomic_uintmax_t;

typedef struct {
    atomic_bool __set;
} atomic_flag;

#define ATOMIC_BOOL_LOCK_FREE 2
#define ATOMIC_CHAR_LOCK_FREE 2
#define ATOMIC_CHAR16_T_LOCK_FREE 2
#define ATOMIC_CHAR32_T_LOCK_FREE 2
#define ATOMIC_WCHAR_T_LOCK_FREE 2
#define ATOMIC_SHORT_LOCK_FREE 2
#define ATOMIC_INT_LOCK_FREE 2
#define ATOMIC_LONG_LOCK_FREE 2
#define ATOMIC_LLONG_LOCK_FREE 2
#define ATOMIC_POINTER_LOCK_FREE 2
#define ATOMIC_FLAG_INIT {0}
#define ATOMIC_VAR_INIT(value) (value)

#define kill_dependency(value) (value)
#define atomic_init(object, value) atomic_store(object, value)
#define atomic_is_lock_free(object) ((void)(object), (_Bool)1)
#define atomic_thread_fence(order) __atomic_thread_fence(order)
#define atomic_signal_fence(order) __atomic_signal_fence(order)

#define atomic_load_explicit(object, order) __Z_ATOMIC(load_n, load)(object, order)
#define atomic_store_explicit(object, value, order) __Z_ATOMIC(store_n, store)(object, value, order)
#define atomic_exchange_explicit(object, value, order) __Z_ATOMIC(exchange_n, exchange)(object, value, order)
#define atomic_compare_exchange_strong_explicit __Z_COMPARE_EXCHANGE
#define atomic_compare_exchange_weak_explicit __Z_COMPARE_EXCHANGE
#define atomic_flag_test_and_set_explicit(flag, order) atomic_exchange_explicit(&(flag)->__set, 1, order)
#define atomic_flag_clear_explicit(flag, order) atomic_store_explicit(&(flag)->__set, 0, order)

#define atomic_fetch_add_explicit(object, operand, order) __Z_ATOMIC(fetch_add, fetch_add)(object, operand, order)
#define atomic_fetch_sub_explicit(object, operand, order) __Z_ATOMIC(fetch_sub, fetch_sub)(object, operand, order)
#define atomic_fetch_or_explicit(object, operand, order) __Z_ATOMIC(fetch_or, fetch_or)(object, operand, order)
#define atomic_fetch_xor_explicit(object, operand, order) __Z_ATOMIC(fetch_xor, fetch_xor)(object, operand, order)
#define atomic_fetch_and_explicit(object, operand, order) __Z_ATOMIC(fetch_and, fetch_and)(object, operand, order)

#define atomic_load(object) atomic_load_explicit(object, memory_order_seq_cst)
#define atomic_store(object, value) atomic_store_explicit(object, value, memory_order_seq_cst)
#define atomic_exchange(object, value) atomic_exchange_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_add(object, value) atomic_fetch_add_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_sub(object, value) atomic_fetch_sub_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_or(object, value) atomic_fetch_or_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_xor(object, value) atomic_fetch_xor_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_and(object, value) atomic_fetch_and_explicit(object, value, memory_order_seq_cst)
#define atomic_compare_exchange_strong(object, expected, desired) \
    __Z_COMPARE_EXCHANGE(object, expected, desired, memory_order_seq_cst, memory_order_seq_cst)
#define atomic_compare_exchange_weak atomic_compare_exchange_strong
#define atomic_flag_test_and_set(flag) atomic_flag_test_and_set_explicit(flag, memory_order_seq_cst)
#define atomic_flag_clear(flag) atomic_flag_clear_explicit(flag, memory_order_seq_cst)

#endif
