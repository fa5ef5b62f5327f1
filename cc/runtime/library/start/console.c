/* The standard streams on bare metal, unless the program has its own `_write` and `_read`. */
#include "start/host.h"

#ifdef __Z_CONSOLE

/* A uart's two registers, which are 4 bytes apart whatever the size of a word. */
#define DATA (*(volatile int *)__Z_CONSOLE)
#define STATUS (*(volatile int *)(__Z_CONSOLE + 4))

enum { CAN_SEND = 1 };
/* What `DATA` reads as when it has no byte. */
enum { INPUT_HAS_ENDED = -1, NOTHING_YET = -2 };

int _write(int file, const char *bytes, int count) {
    if (file != 1 && file != 2) return checked(-EBADF);
    for (int sent = 0; sent < count; sent++) {
        while (!(STATUS & CAN_SEND)) continue;
        DATA = (unsigned char)bytes[sent];
    }
    return count;
}

/* It gives one byte at a time, so that a program never waits for more than it has asked for. */
int _read(int file, char *bytes, int count) {
    if (file != 0) return checked(-EBADF);
    if (count == 0) return 0;
    int received;
    do received = DATA;
    while (received == NOTHING_YET);
    if (received == INPUT_HAS_ENDED) return 0;
    *bytes = (char)received;
    return 1;
}

#else

int _write(int file, const char *bytes, int count) {
    (void)file, (void)bytes, (void)count;
    return checked(-ENOSYS);
}

int _read(int file, char *bytes, int count) {
    (void)file, (void)bytes, (void)count;
    return checked(-ENOSYS);
}

#endif
