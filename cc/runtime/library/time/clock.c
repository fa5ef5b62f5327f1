/* The clocks, all of which read the cycle counter. */
#include <errno.h>
#include <sys/time.h>
#include <time.h>
#include <zsim.h>

#ifdef __Z_HOST_CALLS
clock_t clock(void) { return (clock_t)zsim_cycles(); }
#define NO_CLOCK(cycles) 0
#else
/* Nothing counts the cycles. A program that has a timer can define its own. */
__attribute__((weak)) clock_t clock(void) { return -1; }
#define NO_CLOCK(cycles) ((cycles) < 0)
#endif

int timespec_get(struct timespec *now, int base) {
    if (base != TIME_UTC) return 0;
    clock_t cycles = clock();
    if (NO_CLOCK(cycles)) return 0;
    now->tv_sec = cycles / CLOCKS_PER_SEC;
    now->tv_nsec = (long)(cycles - now->tv_sec * CLOCKS_PER_SEC) * (1000000000 / CLOCKS_PER_SEC);
    return base;
}

time_t time(time_t *result) {
    clock_t cycles = clock();
    time_t now = NO_CLOCK(cycles) ? -1 : cycles / CLOCKS_PER_SEC;
    if (result) *result = now;
    return now;
}

int clock_gettime(clockid_t which, struct timespec *now) {
    if (which >= CLOCK_REALTIME && which <= CLOCK_PROCESS_CPUTIME_ID && timespec_get(now, TIME_UTC)) return 0;
    errno = EINVAL;
    return -1;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    struct timespec exact;
    (void)zone;
    if (clock_gettime(CLOCK_REALTIME, &exact) < 0) return -1;
    if (now) *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return 0;
}

double difftime(time_t end, time_t start) {
    typedef unsigned long long Span;
    return end >= start ? (double)((Span)end - (Span)start) : -(double)((Span)start - (Span)end);
}
