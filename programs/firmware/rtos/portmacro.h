/* What the FreeRTOS kernel asks of a port, for any Z machine with interrupts and a timer named `tick`. */
#ifndef PORTMACRO_H
#define PORTMACRO_H

#include <stdint.h>
#include <zsim.h>

typedef unsigned StackType_t;
typedef int BaseType_t;
typedef unsigned UBaseType_t;

#if configTICK_TYPE_WIDTH_IN_BITS == TICK_TYPE_WIDTH_16_BITS
typedef uint16_t TickType_t;
#elif configTICK_TYPE_WIDTH_IN_BITS == TICK_TYPE_WIDTH_32_BITS
typedef uint32_t TickType_t;
#else
typedef uint64_t TickType_t;
#endif

#define portMAX_DELAY ((TickType_t)-1)
#define portTICK_PERIOD_MS ((TickType_t)1000 / configTICK_RATE_HZ)
#define portPOINTER_SIZE_TYPE uintptr_t
#define portSTACK_GROWTH (-1)
#define portBYTE_ALIGNMENT __Z_STACK_ALIGNMENT

/* A task may yield within a critical section, so each has its own count of them. */
#define portCRITICAL_NESTING_IN_TCB 1
void vTaskEnterCritical(void);
void vTaskExitCritical(void);
#define portENTER_CRITICAL() vTaskEnterCritical()
#define portEXIT_CRITICAL() vTaskExitCritical()

#define portDISABLE_INTERRUPTS() zsim_disable_interrupts()
#define portENABLE_INTERRUPTS() zsim_enable_interrupts()
#define portSET_INTERRUPT_MASK_FROM_ISR() zsim_save_interrupts()
#define portCLEAR_INTERRUPT_MASK_FROM_ISR(state) zsim_restore_interrupts(state)
#define portMEMORY_BARRIER() __asm__ __volatile__("" : : : "memory")

/* A handler may yield too, as the last thing that it does. */
void vPortYield(void);
#define portYIELD() vPortYield()
#define portYIELD_FROM_ISR(is_needed) ((is_needed) ? vPortYield() : (void)0)
#define portEND_SWITCHING_ISR portYIELD_FROM_ISR

#define portTASK_FUNCTION_PROTO(function, parameters) void function(void *parameters)
#define portTASK_FUNCTION portTASK_FUNCTION_PROTO

#endif
