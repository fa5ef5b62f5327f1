/* C17 7.19: common definitions. */
#ifndef _Z_STDDEF_H
#define _Z_STDDEF_H

#include <z/common.h>

typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __WCHAR_TYPE__ wchar_t;
typedef struct {
    long long __integer;
    double __floating;
} max_align_t;

#define offsetof(type, member) __builtin_offsetof(type, member)

#ifdef __Z_C23
typedef __typeof__(nullptr) nullptr_t;
#define unreachable() __builtin_unreachable()
#endif

#endif
