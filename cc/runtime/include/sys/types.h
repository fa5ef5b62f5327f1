/* POSIX: data types. */
#ifndef _Z_SYS_TYPES_H
#define _Z_SYS_TYPES_H

#include <z/common.h>
#include <z/posix.h>

typedef long long time_t;
typedef long long clock_t;
typedef int clockid_t;
typedef long suseconds_t;
typedef unsigned mode_t;
typedef int pid_t;

#ifdef __Z_POSIX
typedef __INT8_TYPE__ int8_t;
typedef __INT16_TYPE__ int16_t;
typedef __INT32_TYPE__ int32_t;
typedef __INT64_TYPE__ int64_t;
typedef unsigned char u_char;
typedef unsigned short u_short;
typedef unsigned u_int;
typedef unsigned long u_long;
#endif

#endif
