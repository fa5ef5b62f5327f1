; int check_registers_N(void), for N from 1 to 3.
;
; Each fills every register with values of its own, sets the carry and the predicates, and then passes some time in each
; bank and in nested hardware loops. It gives 0 if all is as it left it, and else the number of the first check that failed.

#include "context.h"

#define NUMBERS 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
#define VALUE(number, bits) ((((seed * 0x9e3779b1 + (number) * 0x85ebca6b) * 0x2545f491) >> 19) & ((1 << (bits)) - 1))
#define WORD_VALUE(number) VALUE(number, __Z_WORD_BITS)
#define POINTER_VALUE(number) VALUE(number, __Z_POINTER_BITS)
#define BIT(number) (((seed * 5) >> (number)) & 1)

#ifndef __Z_INTERRUPT_BANK
#define __Z_INTERRUPT_BANK -1
#endif
#ifndef __Z_FILE_ACC
#define __Z_FILE_ACC 0
#endif
#if __Z_BANKS * __Z_BANK_REGISTERS > 32 || __Z_VECTOR_REGISTERS > 32
#error "NUMBERS does not reach all the registers"
#endif

; Runs a macro on each number below `count`.
    .macro each action, count
    .irp number, NUMBERS
    .if \number < \count
    \action \number
    .endif
    .endr
    .endm

; Fails unless `condition`, a guard, holds.
    .macro require condition
    .set checks, checks + 1
    (\condition) jmp 1f
    mov  r1, checks
    jmp  9f
1:
    .endm

    .macro expect register, value:vararg
    mov  r0, \register
    cmp.eq p0, r0, \value
    require p0
    .endm

    .macro fill_general n
    .if \n / __Z_BANK_REGISTERS != __Z_INTERRUPT_BANK
    mov  r\n, WORD_VALUE(\n)
    .endif
    .endm

; By now `r0` has been checked, and is the scratch register.
    .macro check_general n
    .if (\n > 0) && (\n / __Z_BANK_REGISTERS != __Z_INTERRUPT_BANK)
    expect r\n, WORD_VALUE(\n)
    .endif
    .endm

    .macro fill_index n
    mov  i\n, POINTER_VALUE(100 + \n)
    .endm

    .macro check_index n
    expect i\n, POINTER_VALUE(100 + \n)
    .endm

    .macro fill_modify n
    mov  m\n, POINTER_VALUE(200 + \n)
    .endm

    .macro check_modify n
    expect m\n, POINTER_VALUE(200 + \n)
    .endm

    .macro fill_vector n
    .irp lane, 0, 1, 2, 3
    mov  r0, WORD_VALUE(300 + 4 * \n + \lane)
    insert.i32 v\n, r0, \lane
    .endr
    .endm

    .macro check_vector n
    .irp lane, 0, 1, 2, 3
    extract.i32 r1, v\n, \lane
    expect r1, WORD_VALUE(300 + 4 * \n + \lane)
    .endr
    .endm

; An accumulator of zdsp's has two words, and goes by way of the stack.
    .macro fill_accumulator n
    add  sp, -8
    mov  r0, WORD_VALUE(500 + \n)
    st   r0, [sp]
    mov  r0, WORD_VALUE(600 + \n)
    st   r0, [sp + 4]
    ld   a\n, [sp], 8
    .endm

    .macro check_accumulator n
    add  sp, -8
    st   a\n, [sp]
    ld   r2, [sp], 4
    ld   r3, [sp], 4
    expect r2, WORD_VALUE(500 + \n)
    expect r3, WORD_VALUE(600 + \n)
    .endm

    .macro fill_predicate n
    mov  r0, BIT(\n)
    cmp.ne p\n, r0, 0
    .endm

    .macro check_predicate n
    .if BIT(\n)
    require p\n
    .else
    require !p\n
    .endif
    .endm

; Adds 1 to a register `trips` times, in loops as deep as the machine has. It faults in another bank than the register's.
    .macro count_up register, depth
    .if \depth > 0
    loop 2 + ((seed + \depth) & 1), .Lend\@
    count_up \register, (\depth-1)
    nop
.Lend\@:
    .set trips, trips * (2 + ((seed + \depth) & 1))
    .else
    .rept 8
    add  \register, 1
    .endr
    .set trips, 8
    .endif
    .endm

    .macro visit_bank n
    .if (\n % __Z_BANK_REGISTERS == 0) && (\n / __Z_BANK_REGISTERS != __Z_INTERRUPT_BANK)
    .if __Z_BANKS > 1
    bank \n / __Z_BANK_REGISTERS
    .endif
    count_up r\n, __Z_LOOP_DEPTH
    sub  r\n, trips
    .endif
    .endm

    .macro checker number
    .set seed, \number
    .set checks, 0
    .section .text.check_registers_\number, "ax"
    .globl check_registers_\number
    .type check_registers_\number, @function
check_registers_\number:
    push_context
    each fill_vector, __Z_VECTOR_REGISTERS
    each fill_accumulator, __Z_FILE_ACC
    each fill_predicate, __Z_PREDICATE_REGISTERS
    mov  r0, -1
    addc r0, seed & 1
    each fill_general, (__Z_BANKS*__Z_BANK_REGISTERS)
    each fill_index, (__Z_INDEX_REGISTERS-1)
    each fill_modify, __Z_MODIFY_REGISTERS
    mov  lr, POINTER_VALUE(700)

    each visit_bank, (__Z_BANKS*__Z_BANK_REGISTERS)
    .if __Z_BANKS > 1
    bank 0
    .endif

    each check_predicate, __Z_PREDICATE_REGISTERS
    cmp.eq p0, r0, WORD_VALUE(0)
    require p0
    mov  r0, 0
    adc  r0, 0
    expect r0, seed & 1
    each check_general, (__Z_BANKS*__Z_BANK_REGISTERS)
    each check_index, (__Z_INDEX_REGISTERS-1)
    each check_modify, __Z_MODIFY_REGISTERS
    expect lr, POINTER_VALUE(700)
    each check_vector, __Z_VECTOR_REGISTERS
    each check_accumulator, __Z_FILE_ACC
    mov  r1, 0
9:  pop_context
    mov  r0, r1
    ret
    .size check_registers_\number, . - check_registers_\number
    .endm

    checker 1
    checker 2
    checker 3
