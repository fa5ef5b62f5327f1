/* The kernel's settings for the demonstration. */
#ifndef FREERTOS_CONFIG_H
#define FREERTOS_CONFIG_H

#include <assert.h>

/* The period is prime, so that ticks come at every point of the tasks' loops. */
#ifndef CYCLES_IN_A_TICK
#define CYCLES_IN_A_TICK 10007L
#endif
#define configTICK_RATE_HZ 1000L
#define configCPU_CLOCK_HZ (CYCLES_IN_A_TICK * configTICK_RATE_HZ)
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_32_BITS

#define configUSE_PREEMPTION 1
#define configMAX_PRIORITIES 5
#define configUSE_MUTEXES 1
#define configUSE_IDLE_HOOK 1
#define configUSE_TICK_HOOK 0

#define configUSE_TIMERS 1
#define configTIMER_TASK_PRIORITY 3
#define configTIMER_QUEUE_LENGTH 4
#define configTIMER_TASK_STACK_DEPTH configMINIMAL_STACK_SIZE

/* In words. Each task's stack also takes the handler's saves. */
#define configMINIMAL_STACK_SIZE 400
#define configCHECK_FOR_STACK_OVERFLOW 2
#define configASSERT(condition) assert(condition)

#define INCLUDE_vTaskDelay 1
#define INCLUDE_vTaskDelete 1
#define INCLUDE_xTaskGetCurrentTaskHandle 1

#endif
