// Ends a native program after a tenth of a second of its own CPU time, however busy the host is.

#include <sys/time.h>

__attribute__((constructor)) static void limit_cpu_time(void) {
    struct itimerval limit = {.it_value = {.tv_usec = 100000}};
    setitimer(ITIMER_VIRTUAL, &limit, 0);
}
