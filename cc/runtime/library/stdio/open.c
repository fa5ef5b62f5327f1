/* Opening and closing streams, and operations on files by name. */
#include <stdlib.h>
#include "start/host.h"
#include "stdio/stream.h"

/* The host's flags for a mode such as "r+b", or 0 if it is not one. */
static int parse_mode(const char *mode) {
    int flags;
    switch (*mode) {
    case 'r': flags = OPEN_READ; break;
    case 'w': flags = OPEN_WRITE | OPEN_CREATE | OPEN_TRUNCATE; break;
    case 'a': flags = OPEN_WRITE | OPEN_CREATE | OPEN_APPEND; break;
    default: errno = EINVAL; return 0;
    }
    while (*++mode) {
        if (*mode == '+') flags |= OPEN_READ | OPEN_WRITE;
        if (*mode == 'x' && flags & OPEN_CREATE) flags |= OPEN_EXCLUSIVE;
    }
    return flags;
}

static FILE *attach(FILE *stream, int file, int mode) {
    stream->write_at = stream->read_at = stream->read_end = NULL;
    stream->room = 0;
    stream->flush_up_to = FULLY_BUFFERED;
    stream->file = file;
    stream->flags &= ALLOCATED;
    if (mode & OPEN_READ) stream->flags |= READABLE;
    if (mode & OPEN_WRITE) stream->flags |= WRITABLE;
    if (mode & OPEN_APPEND) stream->flags |= APPENDS;
    if (mode & OPEN_APPEND && !(mode & OPEN_READ)) seek_file(file, 0, SEEK_END);
    __z_enlist(stream);
    return stream;
}

static void make_console(FILE *stream) {
    stream->flags |= CONSOLE;
    stream->flush_up_to = UNBUFFERED;
}

static FILE *allocate(void) {
    FILE *stream = malloc(sizeof *stream + BUFSIZ);
    if (stream) *stream = (FILE){.buffer = (unsigned char *)(stream + 1), .capacity = BUFSIZ, .flags = ALLOCATED};
    return stream;
}

static void release(FILE *stream) {
    FILE **link = __z_link_to(stream);
    if (*link) *link = stream->next;
    if (stream->flags & ALLOCATED) free(stream);
    else *stream = (FILE){.buffer = stream->buffer, .capacity = stream->capacity, .file = -1};
}

/* Takes the result of the host call that opened the file. */
static FILE *attach_or_release(FILE *stream, int opened, int mode) {
    if (checked(opened) >= 0) return attach(stream, opened, mode);
    release(stream);
    return NULL;
}

static FILE *open_into(FILE *stream, const char *path, const char *mode) {
    int flags = parse_mode(mode);
    return attach_or_release(stream, flags ? HOST(HOST_OPEN, ADDRESS(path), flags, 0) : -EINVAL, flags);
}

FILE *fopen(const char *restrict path, const char *restrict mode) {
    FILE *stream = allocate();
    return stream ? open_into(stream, path, mode) : NULL;
}

FILE *fdopen(int file, const char *mode) {
    int flags = parse_mode(mode);
    FILE *stream = flags ? allocate() : NULL;
    if (!stream) return NULL;
    int actual = HOST(HOST_MODE, file, flags, 0);
    if (actual < 0) return attach_or_release(stream, actual, flags);
    attach(stream, file, flags);
    if (actual & OPEN_APPEND) stream->flags |= APPENDS;
    if (file == 1 || file == 2) make_console(stream);
    return stream;
}

FILE *tmpfile(void) {
    FILE *stream = allocate();
    return stream ? attach_or_release(stream, HOST(HOST_TEMPORARY, 0, 0, 0), OPEN_READ | OPEN_WRITE) : NULL;
}

/* Changes the mode of a stream's own file. */
static FILE *reopen(FILE *stream, const char *mode) {
    int flags = parse_mode(mode), file = stream->file;
    int result = flags ? HOST(HOST_REOPEN, file, flags, 0) : -EINVAL;
    if (result < 0) {
        HOST(HOST_CLOSE, file, 0, 0);
        return attach_or_release(stream, result, flags);
    }
    /* Such a stream has one mode, and may hold input that a pipe could not take back. */
    if (stream->flags & CONSOLE || unread_bytes(stream) > 0) {
        stream->flags &= ~(AT_END | FAILED | WIDE | USED);
        return stream;
    }
    return attach(stream, file, flags);
}

FILE *freopen(const char *restrict path, const char *restrict mode, FILE *restrict stream) {
    __z_settle(stream);
    if (!path) return reopen(stream, mode);
    HOST(HOST_CLOSE, stream->file, 0, 0);
    return open_into(stream, path, mode);
}

int fclose(FILE *stream) {
    bool drained = __z_drain(stream);
    give_back_input(stream);
    bool closed = checked(HOST(HOST_CLOSE, stream->file, 0, 0)) == 0;
    release(stream);
    return drained && closed ? 0 : EOF;
}

int remove(const char *path) { return checked(HOST(HOST_REMOVE, ADDRESS(path), 0, 0)); }

int rename(const char *from, const char *to) { return checked(HOST(HOST_RENAME, ADDRESS(from), ADDRESS(to), 0)); }

char *tmpnam(char *name) {
    static char own_name[L_tmpnam];
    static int issued;
    if (!name) name = own_name;
    for (int tries = 0; tries < TMP_MAX; tries++) {
        snprintf(name, L_tmpnam, "tmp%04d", issued);
        issued = (issued + 1) % TMP_MAX;
        int file = HOST(HOST_OPEN, ADDRESS(name), OPEN_READ, 0);
        if (file < 0) return name;
        HOST(HOST_CLOSE, file, 0, 0);
    }
    return NULL;
}
