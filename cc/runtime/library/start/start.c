/* The life of a program: arguments, constructors, `main`, and the way out. */
#include <stdlib.h>
#include "start/host.h"

typedef void (*Hook)(void);
extern Hook __init_array_start[], __init_array_end[], __fini_array_start[], __fini_array_end[];

int main(int, char **, char **);

/* These are linked only if the program registers a handler or opens or reads a stream. */
__attribute__((weak)) void __z_run_exit_handlers(void);
__attribute__((weak)) void __z_finish_streams(void);

int errno;

static size_t count_hooks(Hook *start, Hook *end) { return (size_t)(ADDRESS(end) - ADDRESS(start)) / sizeof(Hook); }

void __z_start(void) {
#ifdef BARE_METAL
    int count = 0;
    char *arguments[1];
#else
    int count = HOST(HOST_ARGUMENT_COUNT, 0, 0, 0);
    char **arguments = __builtin_alloca((count + 1) * sizeof *arguments);
    for (int i = 0; i < count; i++) {
        unsigned size = HOST(HOST_ARGUMENT, i, 0, 0);
        arguments[i] = __builtin_alloca(size);
        HOST(HOST_ARGUMENT, i, ADDRESS(arguments[i]), size);
    }
#endif
    arguments[count] = NULL;

    size_t constructors = count_hooks(__init_array_start, __init_array_end);
    for (size_t i = 0; i < constructors; i++) __init_array_start[i]();

    /* The null that ends the arguments doubles as the empty environment. */
    exit(main(count, arguments, arguments + count));
}

void exit(int status) {
    if (__z_run_exit_handlers) __z_run_exit_handlers();
    for (size_t i = count_hooks(__fini_array_start, __fini_array_end); i > 0; i--) __fini_array_start[i - 1]();
    if (__z_finish_streams) __z_finish_streams();
    __builtin_z_halt(status);
}

void _Exit(int status) { __builtin_z_halt(status); }

void _exit(int status) { __builtin_z_halt(status); }
