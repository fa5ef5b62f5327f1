/* A FreeRTOS port for any Z machine with interrupts and a timer named `tick`.
 *
 * Every switch is a call to vPortSwitchStacks, which keeps what any function must. A task that is pre-empted makes
 * that call from the tick's handler. The compiler cannot see into it, so it has the handler push all the rest on that
 * task's stack: the other registers, and the bank, carry, predicates and loops. */
#include "FreeRTOS.h"
#include "task.h"

#define TICK_PERIOD (*(volatile unsigned *)__Z_DEVICE_TICK)
#define TICK_EXPIRIES (*(volatile unsigned *)(__Z_DEVICE_TICK + 4))

#define CYCLES_PER_TICK (configCPU_CLOCK_HZ / configTICK_RATE_HZ)
_Static_assert(CYCLES_PER_TICK <= ~0u, "the timer's period must fit in a word");

/* In switch.S. A context starts with the address to go on from. */
extern const unsigned uxPortContextBytes;
void vPortSwitchStacks(StackType_t **from, StackType_t **to);
void vPortTaskEntry(void);

typedef struct {
    _Alignas(portBYTE_ALIGNMENT) TaskFunction_t code;
    void *parameters;
} Launch;

/* Where xPortStartScheduler waits. */
static StackType_t *scheduler_stack;

/* A task's control block starts with its saved stack pointer. */
static StackType_t **current_stack(void) { return (StackType_t **)xTaskGetCurrentTaskHandle(); }

StackType_t *pxPortInitialiseStack(StackType_t *top, TaskFunction_t code, void *parameters) {
    Launch *launch = (Launch *)top - 1;
    *launch = (Launch){code, parameters};
    void (**context)(void) = (void *)((char *)launch - uxPortContextBytes);
    *context = vPortTaskEntry;
    return (StackType_t *)context;
}

void vPortRunTask(const Launch *launch) {
    zsim_enable_interrupts();
    launch->code(launch->parameters);
    /* A task must not return. */
    __builtin_trap();
}

void vPortYield(void) {
    unsigned interrupts = zsim_save_interrupts();
    StackType_t **from = current_stack();
    vTaskSwitchContext();
    if (current_stack() != from) vPortSwitchStacks(from, current_stack());
    zsim_restore_interrupts(interrupts);
}

__attribute__((interrupt(__Z_LINE_TICK))) static void tick(void) {
    BaseType_t should_switch = pdFALSE;
    for (unsigned expiries = TICK_EXPIRIES; expiries > 0; expiries--) should_switch |= xTaskIncrementTick();
    portYIELD_FROM_ISR(should_switch);
}

BaseType_t xPortStartScheduler(void) {
    TICK_PERIOD = CYCLES_PER_TICK;
    vPortSwitchStacks(&scheduler_stack, current_stack());
    return pdFALSE;
}

void vPortEndScheduler(void) {
    TICK_PERIOD = 0;
    vPortSwitchStacks(current_stack(), &scheduler_stack);
}
