/* Linked with any program, this interrupts it at short, uneven intervals. The program must print what it did before. */

#include <zsim.h>

#define TICK ((volatile unsigned *)__Z_DEVICE_TICK)
enum { TICK_PERIOD, TICK_COUNT };

enum { SHORTEST_PERIOD = 200 };

static unsigned long random_state = 1;
static volatile float sink;

/* It has a loop, a call and a float, so that it has much to save. */
__attribute__((interrupt(__Z_LINE_TICK))) void on_tick(void)
{
    TICK[TICK_PERIOD] = 0;
    (void)TICK[TICK_COUNT];
    for (unsigned trips = 1 + (unsigned)(random_state >> 20) % 3; trips > 0; trips--)
        random_state = random_state * 1103515245 + 12345;
    if ((random_state >> 24) % 16 == 0)
        sink = __builtin_fmodf((float)random_state, 1000.5f);
    TICK[TICK_PERIOD] = SHORTEST_PERIOD + (unsigned)(random_state >> 16) % 1024;
}

__attribute__((constructor)) static void start_timer(void)
{
    TICK[TICK_PERIOD] = SHORTEST_PERIOD;
    zsim_enable_interrupts();
}
