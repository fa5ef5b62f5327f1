/* Functions that run at `exit` and `quick_exit`, last registered first. */
#include <stdlib.h>

enum { MOST_HANDLERS = 64 };

typedef struct {
    int count;
    void (*functions[MOST_HANDLERS])(void);
} Handlers;

static Handlers on_exit, on_quick_exit;

static int add(Handlers *handlers, void (*function)(void)) {
    if (handlers->count == MOST_HANDLERS) return -1;
    handlers->functions[handlers->count++] = function;
    return 0;
}

static void run(Handlers *handlers) {
    while (handlers->count > 0) handlers->functions[--handlers->count]();
}

int atexit(void (*function)(void)) { return add(&on_exit, function); }

int at_quick_exit(void (*function)(void)) { return add(&on_quick_exit, function); }

void __z_run_exit_handlers(void) { run(&on_exit); }

void quick_exit(int status) {
    run(&on_quick_exit);
    _Exit(status);
}
