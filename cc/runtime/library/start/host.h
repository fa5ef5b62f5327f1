/* The simulator's services, as docs/host-calls.md numbers them. */
#ifndef START_HOST_H
#define START_HOST_H

#include <errno.h>
#include <stdint.h>

enum {
    HOST_WRITE = 1,
    HOST_READ,
    HOST_OPEN,
    HOST_CLOSE,
    HOST_SEEK,
    HOST_REMOVE,
    HOST_RENAME,
    HOST_TEMPORARY,
    HOST_IS_TERMINAL,
    HOST_ARGUMENT_COUNT,
    HOST_ARGUMENT,
    HOST_CYCLES,
    HOST_SIGNAL,
    HOST_DIVISION_FAULT,
    HOST_MODE,
    HOST_REOPEN,
    HOST_UNLINK
};

enum { OPEN_READ = 1, OPEN_WRITE = 2, OPEN_CREATE = 4, OPEN_TRUNCATE = 8, OPEN_APPEND = 16, OPEN_EXCLUSIVE = 32 };

#define HOST(number, a, b, c) __builtin_z_host(number, (unsigned)(a), (unsigned)(b), (unsigned)(c))
#define ADDRESS(pointer) ((uintptr_t)(pointer))

/* Turns a negated error number into -1 and `errno`. */
static inline int checked(int result) {
    if (result >= 0) return result;
    errno = -result;
    return -1;
}

/* Gives the new position, or -1. */
static inline long seek_file(int file, long offset, int whence) {
    long long position = offset;
    if (checked(HOST(HOST_SEEK, file, ADDRESS(&position), whence)) < 0) return -1;
    return position > __LONG_MAX__ ? checked(-EOVERFLOW) : (long)position;
}

#endif
