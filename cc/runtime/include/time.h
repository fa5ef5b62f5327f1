/* C17 7.27: date and time. `clock` gives the cycle count, and a run starts at 1970-01-01 00:00 UTC. */
#ifndef _Z_TIME_H
#define _Z_TIME_H

#include <z/common.h>

typedef long long time_t;
typedef long long clock_t;

struct tm {
    int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst;
    long tm_gmtoff;
    const char *tm_zone;
};

struct timespec {
    time_t tv_sec;
    long tv_nsec;
};

/* Where seconds are wanted, the core counts as running at 100 MHz. */
#define CLOCKS_PER_SEC 100000000L
#define TIME_UTC 1

clock_t clock(void);
time_t time(time_t *);
int timespec_get(struct timespec *, int);
double difftime(time_t, time_t) __Z_CONST;
time_t mktime(struct tm *);
struct tm *gmtime(const time_t *);
struct tm *localtime(const time_t *);
char *asctime(const struct tm *);
char *ctime(const time_t *);
size_t strftime(char *__restrict, size_t, const char *__restrict, const struct tm *__restrict);

#if defined __Z_POSIX || defined __Z_C23
struct tm *gmtime_r(const time_t *__restrict, struct tm *__restrict);
struct tm *localtime_r(const time_t *__restrict, struct tm *__restrict);
time_t timegm(struct tm *);
#endif

#ifdef __Z_POSIX
typedef int clockid_t;

#define CLOCK_REALTIME 0
#define CLOCK_MONOTONIC 1
#define CLOCK_PROCESS_CPUTIME_ID 2

int clock_gettime(clockid_t, struct timespec *);
char *strptime(const char *__restrict, const char *__restrict, struct tm *__restrict);
void tzset(void);
#endif

#endif
