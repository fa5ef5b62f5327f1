/* C17 7.13: jumps out of functions. */
#ifndef _Z_SETJMP_H
#define _Z_SETJMP_H

#include <z/common.h>

/* The stack pointer, the return address and the frame register. */
typedef unsigned long jmp_buf[3];

int setjmp(jmp_buf) __attribute__((__returns_twice__));
void longjmp(jmp_buf, int) __Z_NORETURN;

#define setjmp(buffer) setjmp(buffer)

#ifdef __Z_POSIX
/* No signal is ever blocked, so there is no mask to save. */
typedef jmp_buf sigjmp_buf;
#define _setjmp(buffer) setjmp(buffer)
#define _longjmp longjmp
#define sigsetjmp(buffer, save_mask) ((void)(save_mask), setjmp(buffer))
#define siglongjmp longjmp
#endif

#endif
