/* Assembler macros that push and pop what a function must preserve, on any machine. They change r0 and i0. */

#define WORD __SIZEOF_INT__

; A context has the return address at `sp`, then the vectors, and then the other registers.
    .set context_bytes, __Z_STACK_ALIGNMENT
    .irp register, __Z_PRESERVED_VECTORS
    .ifnb \register
    .set context_bytes, context_bytes + 16
    .endif
    .endr
    .irp register, __Z_PRESERVED_WORDS
    .set context_bytes, context_bytes + WORD
    .endr
    .set context_bytes, (context_bytes + __Z_STACK_ALIGNMENT - 1) & -__Z_STACK_ALIGNMENT

    .macro push_context
    add  sp, -context_bytes
    st   lr, __Z_AT(sp)
    mov  i0, sp
    add  i0, __Z_STACK_ALIGNMENT
    .irp register, __Z_PRESERVED_VECTORS
    .ifnb \register
    st.16 \register, __Z_AT(i0)
    add  i0, 16
    .endif
    .endr
    .irp register, __Z_PRESERVED_WORDS
    mov  r0, \register
    st   r0, __Z_AT(i0)
    add  i0, WORD
    .endr
    .endm

    .macro pop_context
    ld   lr, __Z_AT(sp)
    mov  i0, sp
    add  i0, __Z_STACK_ALIGNMENT
    .irp register, __Z_PRESERVED_VECTORS
    .ifnb \register
    ld.16 \register, __Z_AT(i0)
    add  i0, 16
    .endif
    .endr
    .irp register, __Z_PRESERVED_WORDS
    ld   r0, __Z_AT(i0)
    mov  \register, r0
    add  i0, WORD
    .endr
    add  sp, context_bytes
    .endm
