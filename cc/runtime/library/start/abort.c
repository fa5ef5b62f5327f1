/* Abnormal termination. */
#include <signal.h>
#include <stdlib.h>
#include "start/host.h"

/* Linked only if the program uses signal.h. */
__attribute__((weak)) int __z_run_signal_handler(int);

void abort(void) {
    if (__z_run_signal_handler) __z_run_signal_handler(SIGABRT);
    for (;;) HOST(HOST_SIGNAL, SIGABRT, 0, 0);
}
