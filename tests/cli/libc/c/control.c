#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include "check.h"

static jmp_buf back;
static volatile sig_atomic_t caught;
static int stage;

static void descend(int depth, int value) {
    if (depth > 0) descend(depth - 1, value);
    longjmp(back, value);
}

static void note(int number) { caught = number; }

static void leave(int number) { longjmp(back, number); }

__attribute__((constructor)) static void before_main(void) { stage = 1; }

static void registered_first(void) { CHECK(stage++ == 3); }

static void registered_last(void) { CHECK(stage++ == 2); }

__attribute__((destructor)) static void after_handlers(void) { _Exit(failures + (stage != 4)); }

int main(int argc, char **argv) {
    CHECK(stage++ == 1 && argc == 1 && argv[0] && !argv[1]);
    volatile int jumps = 0;
    volatile char sized[argc + 3];
    sized[0] = 9;
    switch (setjmp(back)) {
    case 0: jumps++, descend(3, 7); break;
    case 7: jumps++, descend(2, 0); break;
    case 1: jumps++, signal(SIGABRT, leave), abort();
    case SIGABRT: jumps++;
    }
    CHECK(jumps == 4 && sized[0] == 9);

    CHECK(signal(SIGINT, note) == SIG_DFL && raise(SIGINT) == 0 && caught == SIGINT);
    CHECK(signal(SIGINT, SIG_IGN) == note && raise(SIGINT) == 0 && signal(-1, note) == SIG_ERR);

    atomic_int counter = 5;
    atomic_flag flag = ATOMIC_FLAG_INIT;
    int expected = 1;
    CHECK(atomic_fetch_add(&counter, 2) == 5 && !atomic_compare_exchange_strong(&counter, &expected, 0) &&
          expected == 7);
    CHECK(!atomic_flag_test_and_set(&flag) && atomic_flag_test_and_set(&flag));

    atexit(registered_first);
    atexit(registered_last);
    return 99;
}
