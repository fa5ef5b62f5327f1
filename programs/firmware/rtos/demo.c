/* FreeRTOS at work: tasks that check their registers, a queue, a mutex and a software timer, all under pre-emption.
 * It runs for CYCLES cycles, says what was done, and fails if anything went wrong. */
#include <stdio.h>
#include <stdlib.h>

#include "FreeRTOS.h"
#include "queue.h"
#include "semphr.h"
#include "task.h"
#include "timers.h"

#ifndef CYCLES
#define CYCLES 10000000
#endif
#define TICKS ((TickType_t)(CYCLES / CYCLES_IN_A_TICK + 1))

enum { TIMER_PERIOD = 7, QUEUE_LENGTH = 8 };
enum { WORKING = 1, CONSUMING = 2, SUPERVISING = 4 };

/* In registers.S. */
int check_registers_1(void), check_registers_2(void), check_registers_3(void);

typedef struct {
    int (*check)(void);
    unsigned long passes, interrupted;
} Checker;

static Checker checkers[] = {{.check = check_registers_1}, {.check = check_registers_2}, {.check = check_registers_3}};
enum { CHECKERS = sizeof checkers / sizeof *checkers };

static QueueHandle_t queue;
static SemaphoreHandle_t mutex;
static unsigned long messages, expiries, transfers;
/* Their sum is 1000, except while the mutex is held. */
static volatile float accounts[2] = {1000, 0};

static void fail(const char *what, long detail) {
    portDISABLE_INTERRUPTS();
    printf("FAILED: %s (%ld)\n", what, detail);
    exit(1);
}

/* Each task rests now and then, so that the core is idle for some of the time. */
static void check_registers(void *parameter) {
    Checker *checker = parameter;
    for (;;) {
        TickType_t before = xTaskGetTickCount();
        int failed = checker->check();
        if (failed) fail("a register has changed", failed);
        checker->interrupted += xTaskGetTickCount() != before;
        if (++checker->passes % 256 == 0) vTaskDelay(20);
    }
}

static void produce(void *unused) {
    (void)unused;
    for (unsigned long next = 0;; next++) {
        xQueueSend(queue, &next, portMAX_DELAY);
        if (next % 32 == 31) vTaskDelay(20);
    }
}

static void consume(void *unused) {
    (void)unused;
    for (;;) {
        unsigned long received;
        xQueueReceive(queue, &received, portMAX_DELAY);
        if (received != messages++) fail("a message is out of order", (long)received);
    }
}

static void transfer(void *parameter) {
    volatile float *from = parameter, *to = from == accounts ? accounts + 1 : accounts;
    for (unsigned round = 1;; round++) {
        xSemaphoreTake(mutex, portMAX_DELAY);
        if (*from + *to != 1000) fail("two tasks have held the mutex", (long)transfers);
        float amount = (float)((int)*from / 2);
        *from -= amount;
        if (round % 4 == 0) taskYIELD();
        *to += amount;
        transfers++;
        xSemaphoreGive(mutex);
        if (round % 8 == 0) vTaskDelay(20);
    }
}

static void count_expiry(TimerHandle_t timer) {
    (void)timer;
    expiries++;
}

static void supervise(void *unused) {
    (void)unused;
    vTaskDelay(TICKS);
    vTaskEndScheduler();
}

void vApplicationIdleHook(void) { zsim_wait(); }

void vApplicationStackOverflowHook(TaskHandle_t task, char *name) {
    (void)task;
    fail(name, -1);
}

static void start(TaskFunction_t code, const char *name, void *parameter, UBaseType_t priority) {
    if (xTaskCreate(code, name, configMINIMAL_STACK_SIZE, parameter, priority, NULL) != pdPASS) fail("no memory", 0);
}

int main(void) {
    queue = xQueueCreate(QUEUE_LENGTH, sizeof messages);
    mutex = xSemaphoreCreateMutex();
    xTimerStart(xTimerCreate("timer", TIMER_PERIOD, pdTRUE, NULL, count_expiry), 0);
    for (int n = 0; n < CHECKERS; n++) start(check_registers, "check", &checkers[n], WORKING);
    for (int n = 0; n < 2; n++) start(transfer, "transfer", (void *)&accounts[n], WORKING);
    start(produce, "produce", NULL, WORKING);
    start(consume, "consume", NULL, CONSUMING);
    start(supervise, "supervise", NULL, SUPERVISING);
    vTaskStartScheduler();

    unsigned long passes = 0, interrupted = 0;
    for (int n = 0; n < CHECKERS; n++) {
        if (checkers[n].interrupted == 0) fail("a task was never pre-empted", n);
        passes += checkers[n].passes;
        interrupted += checkers[n].interrupted;
    }
    if (messages == 0 || transfers == 0) fail("a task has starved", 0);
    /* The supervisor comes before an expiry at the last tick. */
    if (expiries != (TICKS - 1) / TIMER_PERIOD) fail("the timer has miscounted", (long)expiries);
    printf("%lu ticks\n", (unsigned long)TICKS);
    printf("%lu checks of every register, %lu of them pre-empted\n", passes, interrupted);
    printf("%lu messages, %lu transfers, %lu expiries of the timer\n", messages, transfers, expiries);
    return 0;
}
