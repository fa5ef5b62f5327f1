/* What several headers share. Programs do not include this file themselves. */
#ifndef _Z_Z_COMMON_H
#define _Z_Z_COMMON_H

typedef __SIZE_TYPE__ size_t;

#ifndef NULL
#define NULL ((void *)0)
#endif

#define __Z_NORETURN __attribute__((__noreturn__))
#define __Z_PURE __attribute__((__pure__))
#define __Z_CONST __attribute__((__const__))
#define __Z_MALLOC __attribute__((__malloc__))
#define __Z_PRINTF(format, first) __attribute__((__format__(__printf__, format, first)))
#define __Z_SCANF(format, first) __attribute__((__format__(__scanf__, format, first)))

/* Names beyond ISO C are visible unless the program asks for a strict standard and nothing more. */
#if !defined __STRICT_ANSI__ || defined _POSIX_SOURCE || defined _POSIX_C_SOURCE || defined _XOPEN_SOURCE || \
    defined _DEFAULT_SOURCE || defined _BSD_SOURCE || defined _GNU_SOURCE
#define __Z_POSIX 1
#endif

#if defined __STDC_VERSION__ && __STDC_VERSION__ > 201710L
#define __Z_C23 1
#endif

#endif
