/* Signals that the program sends to itself. A handler stays installed after it has run. */
#include <signal.h>
#include "start/host.h"

typedef void (*Handler)(int);

static Handler handlers[NSIG];

Handler signal(int number, Handler handler) {
    if (number <= 0 || number >= NSIG || number == SIGKILL) {
        errno = EINVAL;
        return SIG_ERR;
    }
    Handler previous = handlers[number];
    handlers[number] = handler;
    return previous;
}

/* Tells whether the program dealt with the signal. */
int __z_run_signal_handler(int number) {
    Handler handler = handlers[number];
    if (handler == SIG_DFL) return 0;
    if (handler != SIG_IGN) handler(number);
    return 1;
}

int raise(int number) {
    if (number < 0 || number >= NSIG) return checked(-EINVAL);
    if (number != 0 && !__z_run_signal_handler(number)) HOST(HOST_SIGNAL, number, 0, 0);
    return 0;
}
