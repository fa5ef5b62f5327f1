/* The simulator's services, as docs/host-calls.md numbers them, and what stands in for them on bare metal. */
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

#define ADDRESS(pointer) ((uintptr_t)(pointer))

#if defined __Z_CONSOLE || !defined __Z_HOST_CALLS
#define BARE_METAL
#endif

#ifdef BARE_METAL
/* There are the three standard streams, which are terminals, and no files. `first` is the call's first argument. */
static inline __attribute__((always_inline)) int without_host(int number, unsigned first) {
    switch (number) {
    case HOST_SIGNAL: __builtin_z_halt(128 + first);
    case HOST_DIVISION_FAULT: __builtin_z_halt(136);
    case HOST_IS_TERMINAL: return first <= 2 ? 1 : -EBADF;
    case HOST_SEEK: return first <= 2 ? -ESPIPE : -EBADF;
    case HOST_MODE: return first == 0 ? OPEN_READ : first <= 2 ? OPEN_WRITE : -EBADF;
    case HOST_CLOSE:
    case HOST_REOPEN: return first <= 2 ? 0 : -EBADF;
    default: return -ENOSYS;
    }
}
#define HOST(number, a, b, c) ((void)(b), (void)(c), without_host(number, (unsigned)(a)))
#else
#define HOST(number, a, b, c) __builtin_z_host(number, (unsigned)(a), (unsigned)(b), (unsigned)(c))
#endif

/* The program's own, or else those of start/console.c. They give a count, or -1 with `errno` set. */
int _write(int file, const char *bytes, int count);
int _read(int file, char *bytes, int count);

static inline int at_most_int_max(__SIZE_TYPE__ size) { return size + 0u <= __INT_MAX__ ? (int)size : __INT_MAX__; }
static inline int as_host_result(int count) { return count >= 0 ? count : errno > 0 ? -errno : -EIO; }

/* Each of these gives a count or a negated error number. */
#ifdef BARE_METAL
#define WRITE_FILE(file, bytes, size) as_host_result(_write(file, (const char *)(bytes), at_most_int_max(size)))
#define READ_FILE(file, bytes, size) as_host_result(_read(file, (char *)(bytes), at_most_int_max(size)))
#else
#define WRITE_FILE(file, bytes, size) HOST(HOST_WRITE, file, ADDRESS(bytes), size)
#define READ_FILE(file, bytes, size) HOST(HOST_READ, file, ADDRESS(bytes), size)
#endif

/* The same for streams. Where there is a host, the driver says whether the program has routines of its own. Those get
   only the standard streams, and may hand them on to `write` and `read`. */
#if defined __Z_OWN_WRITE && !defined BARE_METAL
#define WRITE_STREAM(file, bytes, size)                                                               \
    ((file) == 1 || (file) == 2 ? as_host_result(_write(file, (const char *)(bytes), at_most_int_max(size))) \
                                : WRITE_FILE(file, bytes, size))
#else
#define WRITE_STREAM WRITE_FILE
#endif
#if defined __Z_OWN_READ && !defined BARE_METAL
#define READ_STREAM(file, bytes, size) \
    ((file) == 0 ? as_host_result(_read(0, (char *)(bytes), at_most_int_max(size))) : READ_FILE(file, bytes, size))
#else
#define READ_STREAM READ_FILE
#endif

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
