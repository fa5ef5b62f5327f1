/* The clocks, all of which read the cycle counter. */
#include <errno.h>
#include <sys/time.h>
#include <time.h>
#include <zsim.h>

clock_t clock(void) { return (clock_t)zsim_cycles(); }

int timespec_get(struct timespec *now, int base) {
    if (base != TIME_UTC) return 0;
    clock_t cycles = clock();
    now->tv_sec = cycles / CLOCKS_PER_SEC;
    now->tv_nsec = (long)(cycles - now->tv_sec * CLOCKS_PER_SEC) * (1000000000 / CLOCKS_PER_SEC);
    return base;
}

time_t time(time_t *result) {
    time_t now = clock() / CLOCKS_PER_SEC;
    if (result) *result = now;
    return now;
}

int clock_gettime(clockid_t which, struct timespec *now) {
    if (which >= CLOCK_REALTIME && which <= CLOCK_PROCESS_CPUTIME_ID) return timespec_get(now, TIME_UTC), 0;
    errno = EINVAL;
    return -1;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    struct timespec exact;
    (void)zone;
    timespec_get(&exact, TIME_UTC);
    if (now) *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return 0;
}

double difftime(time_t end, time_t start) {
    typedef unsigned long long Span;
    return end >= start ? (double)((Span)end - (Span)start) : -(double)((Span)start - (Span)end);
}
