/* A stream's position, buffering and indicators. */
#include <string.h>
#include "start/host.h"
#include "stdio/stream.h"

int fseek(FILE *stream, long offset, int whence) {
    if (!__z_drain(stream)) return -1;
    if (whence == SEEK_CUR) offset -= (long)unread_bytes(stream);
    if (seek_file(stream->file, offset, whence) < 0) return -1;
    stream->write_at = stream->read_at = stream->read_end = NULL;
    stream->room = 0;
    stream->flags &= ~AT_END;
    return 0;
}

long ftell(FILE *stream) {
    size_t unwritten = stream->write_at ? stream->capacity - stream->room : 0;
    long position = seek_file(stream->file, 0, unwritten > 0 && stream->flags & APPENDS ? SEEK_END : SEEK_CUR);
    return position < 0 ? -1 : position + (long)unwritten - (long)unread_bytes(stream);
}

int fseeko(FILE *, off_t, int) __attribute__((alias("fseek")));
off_t ftello(FILE *) __attribute__((alias("ftell")));

int fgetpos(FILE *restrict stream, fpos_t *restrict position) { return (*position = ftell(stream)) < 0 ? -1 : 0; }

int fsetpos(FILE *stream, const fpos_t *position) { return fseek(stream, *position, SEEK_SET); }

void rewind(FILE *stream) {
    fseek(stream, 0, SEEK_SET);
    clearerr(stream);
}

static bool drain_lines(FILE *stream) {
    if (!stream->write_at) return true;
    unsigned char *rest = stream->write_at;
    while (rest != stream->buffer && rest[-1] != '\n') rest--;
    if (rest == stream->buffer) return true;

    size_t kept = (size_t)(stream->write_at - rest);
    stream->room += kept;
    bool drained = __z_drain(stream);
    memmove(stream->buffer, rest, kept);
    stream->write_at += kept;
    stream->room -= kept;
    return drained;
}

/* The stream keeps its own buffer, as C allows. */
int setvbuf(FILE *restrict stream, char *restrict buffer, int mode, size_t size) {
    (void)buffer, (void)size;
    if (mode != _IOFBF && mode != _IOLBF && mode != _IONBF) return checked(-EINVAL);
    if (stream->flags & CONSOLE) return 0;
    stream->flush_up_to = mode == _IOFBF ? FULLY_BUFFERED : mode == _IOLBF ? LINE_BUFFERED : UNBUFFERED;
    stream->drain_lines = drain_lines;
    return __z_drain(stream) ? 0 : -1;
}

void setbuf(FILE *restrict stream, char *restrict buffer) { setvbuf(stream, buffer, buffer ? _IOFBF : _IONBF, BUFSIZ); }

void clearerr(FILE *stream) { stream->flags &= ~(AT_END | FAILED); }

int feof(FILE *stream) { return (stream->flags & AT_END) != 0; }

int ferror(FILE *stream) { return (stream->flags & FAILED) != 0; }

int fileno(FILE *stream) { return stream->file < 0 ? checked(-EBADF) : stream->file; }
