/* A shell on the serial console. A handler queues each byte that arrives, and the core sleeps while there is none.
 *
 *     zsim run --machine mcu.toml shell.c --out pins=pins.vcd
 *
 * The terminal shows only what the program sends, so the shell echoes and edits the line itself. */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zsim.h>

#include "device.h"

#define SERIAL_BYTE FIRST_REGISTER(int, __Z_DEVICE_SERIAL)
#define TICK_PERIOD FIRST_REGISTER(unsigned, __Z_DEVICE_TICK)
#define TICK_COUNT SECOND_REGISTER(unsigned, __Z_DEVICE_TICK)
#define PINS_OUT FIRST_REGISTER(unsigned, __Z_DEVICE_PINS)
#define PINS_IN SECOND_REGISTER(unsigned, __Z_DEVICE_PINS)

enum { QUEUE_BYTES = 1024, LINE_BYTES = 80, TICK_CYCLES = 10000 };
enum { CONTROL_D = 4, DELETE = 127 };

/* Only the handler changes `queued`, and only the rest of the program changes `taken`. */
static volatile unsigned char queue[QUEUE_BYTES];
static volatile unsigned queued, taken, dropped;
static volatile unsigned ticks;

__attribute__((interrupt(__Z_LINE_SERIAL))) void on_byte(void)
{
    unsigned char byte = (unsigned char)SERIAL_BYTE;
    if (queued - taken == QUEUE_BYTES) {
        dropped++;
        return;
    }
    queue[queued % QUEUE_BYTES] = byte;
    queued++;
}

__attribute__((interrupt(__Z_LINE_TICK))) void on_tick(void)
{
    ticks += TICK_COUNT;
}

/* Sleeps until a handler changes a counter. Interrupts are off between the test and the wait, or one could come in
 * between and be slept through. The wait ends all the same when a line rises. */
static void sleep_while_equal(volatile unsigned *counter, unsigned value)
{
    while (*counter == value) {
        zsim_disable_interrupts();
        if (*counter == value)
            zsim_wait();
        zsim_enable_interrupts();
    }
}

static int next_byte(void)
{
    fflush(stdout);
    sleep_while_equal(&queued, taken);
    int byte = queue[taken % QUEUE_BYTES];
    taken++;
    return byte;
}

/* It is false after Ctrl-D. A line may end with CR, LF or both. */
static bool read_line(char line[LINE_BYTES])
{
    static int previous;
    int length = 0;
    for (;;) {
        int byte = next_byte();
        bool ends_line = byte == '\r' || (byte == '\n' && previous != '\r');
        previous = byte;
        if (ends_line || (byte == CONTROL_D && length == 0)) {
            line[length] = '\0';
            putchar('\n');
            return ends_line;
        }
        if ((byte == DELETE || byte == '\b') && length > 0) {
            length--;
            fputs("\b \b", stdout);
        } else if (byte >= ' ' && byte != DELETE && length < LINE_BYTES - 1) {
            line[length++] = (char)byte;
            putchar(byte);
        }
    }
}

static void echo(const char *text)
{
    puts(text);
}

static void set_leds(const char *number)
{
    if (*number != '\0')
        PINS_OUT = (unsigned)strtoul(number, NULL, 0);
    printf("leds %#x\n", PINS_OUT);
}

static void show_status(const char *unused)
{
    (void)unused;
    printf("pins %#x, %u ticks slept, %u bytes dropped\n", PINS_IN, ticks, dropped);
}

/* The timer runs only while it is needed, so that an idle shell costs the host nothing. */
static void sleep_ticks(const char *number)
{
    unsigned first = ticks, count = (unsigned)strtoul(number, NULL, 0);
    TICK_PERIOD = TICK_CYCLES;
    for (unsigned now = first; now - first < count; now = ticks)
        sleep_while_equal(&ticks, now);
    TICK_PERIOD = 0;
}

static void leave(const char *status)
{
    exit(atoi(status));
}

static void help(const char *unused);

static const struct command {
    const char *name, *purpose;
    void (*run)(const char *argument);
} commands[] = {
    {"echo", "TEXT    print the text", echo},
    {"leds", "[N]     set or show the output pins", set_leds},
    {"status", "        show the input pins and the counters", show_status},
    {"sleep", "N       sleep for N ticks", sleep_ticks},
    {"exit", "[N]     end the run, with status N", leave},
    {"help", "        list the commands", help},
};
enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

static void help(const char *unused)
{
    (void)unused;
    for (int i = 0; i < COMMAND_COUNT; i++)
        printf("%-7s%s\n", commands[i].name, commands[i].purpose);
}

static void obey(char *line)
{
    char *name = line + strspn(line, " ");
    char *end = name + strcspn(name, " ");
    const char *argument = end + strspn(end, " ");
    *end = '\0';
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(name, commands[i].name) == 0) {
            commands[i].run(argument);
            return;
        }
    }
    if (*name != '\0')
        printf("no command '%s'; try help\n", name);
}

int main(void)
{
    char line[LINE_BYTES];
    zsim_enable_interrupts();
    for (;;) {
        fputs("> ", stdout);
        if (!read_line(line))
            return 0;
        obey(line);
    }
}
