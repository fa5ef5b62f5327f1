/* The POSIX types that stdio.h shows too. Programs do not include this file themselves. */
#ifndef _Z_Z_POSIX_H
#define _Z_Z_POSIX_H

typedef __INTPTR_TYPE__ ssize_t;
typedef long off_t;

#endif
