/* POSIX's file calls, each of which is one host call. */
#include <fcntl.h>
#include <unistd.h>
#include "start/host.h"

/* The host has no permissions to set, so a third argument is not read. */
int open(const char *path, int flags, ...) {
    int access = flags & O_ACCMODE;
    int reads = access != O_WRONLY ? OPEN_READ : 0, writes = access != O_RDONLY ? OPEN_WRITE : 0;
    /* By itself, the host's flag would create the file. */
    if (!(flags & O_CREAT)) flags &= ~O_EXCL;
    /* fcntl.h gives the other flags the host's values. */
    return checked(HOST(HOST_OPEN, ADDRESS(path), reads | writes | (flags & ~O_ACCMODE), 0));
}

int creat(const char *path, mode_t mode) { return open(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }

ssize_t read(int file, void *bytes, size_t size) { return checked(READ_FILE(file, bytes, size)); }

ssize_t write(int file, const void *bytes, size_t size) { return checked(WRITE_FILE(file, bytes, size)); }

off_t lseek(int file, off_t offset, int whence) { return seek_file(file, offset, whence); }

int close(int file) { return checked(HOST(HOST_CLOSE, file, 0, 0)); }

int unlink(const char *path) { return checked(HOST(HOST_UNLINK, ADDRESS(path), 0, 0)); }

int isatty(int file) {
    int answer = checked(HOST(HOST_IS_TERMINAL, file, 0, 0));
    if (answer == 0) errno = ENOTTY;
    return answer > 0;
}

pid_t getpid(void) { return 1; }
