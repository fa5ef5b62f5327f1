/* POSIX: the time of day, which follows the cycle count. */
#ifndef _Z_SYS_TIME_H
#define _Z_SYS_TIME_H

#include <sys/types.h>

struct timeval {
    time_t tv_sec;
    suseconds_t tv_usec;
};

int gettimeofday(struct timeval *__restrict, void *__restrict);

#endif
