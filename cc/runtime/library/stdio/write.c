/* Unformatted output, and the two standard output streams. */
#include <limits.h>
#include <string.h>
#include "start/host.h"
#include "stdio/stream.h"

static unsigned char output_buffer[STANDARD_BUFFER(BUFSIZ / 2)], error_buffer[STANDARD_BUFFER(BUFSIZ / 8)];

static FILE standard_output = {
    .room = sizeof output_buffer,
    .write_at = output_buffer,
    .flush_up_to = UNBUFFERED,
    .buffer = output_buffer,
    .capacity = sizeof output_buffer,
    .file = 1,
    .flags = WRITABLE | CONSOLE,
};

static FILE standard_error = {
    .flush_up_to = UNBUFFERED,
    .buffer = error_buffer,
    .capacity = sizeof error_buffer,
    .file = 2,
    .flags = WRITABLE | CONSOLE,
};

FILE *const stdout = &standard_output, *const stderr = &standard_error;
FILE *__z_streams;

static bool fail(FILE *stream, int error) {
    errno = error;
    stream->flags |= FAILED;
    return false;
}

static bool send(FILE *stream, const unsigned char *bytes, size_t size) {
    while (size > 0) {
        int sent = WRITE_STREAM(stream->file, bytes, size);
        if (sent <= 0) return fail(stream, sent ? -sent : EIO);
        stream->flags |= USED;
        bytes += sent;
        size -= sent;
    }
    return true;
}

bool __z_drain(FILE *stream) {
    if (!stream->write_at) return true;
    size_t size = stream->capacity - stream->room;
    stream->write_at = stream->buffer;
    stream->room = stream->capacity;
    return send(stream, stream->buffer, size);
}

bool __z_settle(FILE *stream) {
    bool drained = __z_drain(stream);
    size_t unread = unread_bytes(stream);
    /* A pipe cannot take its bytes back, so the stream keeps them. */
    if (unread > 0 && seek_file(stream->file, -(long)unread, SEEK_CUR) < 0) return drained;
    stream->write_at = stream->read_at = stream->read_end = NULL;
    stream->room = 0;
    return drained;
}

/* Leaves the stream writing, with an empty buffer. */
static bool make_room(FILE *stream) {
    if (stream->write_at) return __z_drain(stream);
    if (!(stream->flags & WRITABLE)) return fail(stream, EBADF);
    stream->flags |= USED;
    if (stream->read_at) {
        __z_settle(stream);
        stream->read_at = stream->read_end = NULL;
    }
    stream->write_at = stream->buffer;
    stream->room = stream->capacity;
    return true;
}

bool __z_put(FILE *stream, const void *bytes, size_t size) {
    if (size > stream->room) {
        if (stream->flags & IN_MEMORY) size = stream->room;
        else if (!make_room(stream)) return false;
        else if (size > stream->room) return send(stream, bytes, size);
    }
    if (size == 0) return true;
    unsigned char *to = stream->write_at;
    stream->room -= size;
    stream->write_at = to + size;
    /* Signs, points and separators make this the commonest size. */
    if (size == 1) *to = *(const unsigned char *)bytes;
    else memcpy(to, bytes, size);
    return true;
}

static bool write_whole(FILE *stream, const void *bytes, size_t size) {
    if (stream->flush_up_to == FULLY_BUFFERED) return __z_put(stream, bytes, size);
    if (stream->flush_up_to == LINE_BUFFERED) return __z_put(stream, bytes, size) && stream->drain_lines(stream);
    return (stream->write_at || make_room(stream)) && send(stream, bytes, size);
}

size_t fwrite(const void *restrict items, size_t size, size_t count, FILE *restrict stream) {
    size_t bytes = size == 1 ? count : (size_t)((unsigned)size * count);
    return bytes > 0 && write_whole(stream, items, bytes) ? count : 0;
}

int fputs(const char *restrict text, FILE *restrict stream) {
    return write_whole(stream, text, strlen(text)) ? 1 : EOF;
}

/* For a byte that has to be passed on, or that finds no room. */
static __attribute__((noinline)) int put_byte(unsigned char byte, FILE *stream) {
    return __z_put(stream, &byte, 1) && finish_output(stream) ? byte : EOF;
}

int fputc(int character, FILE *stream) {
    unsigned char byte = (unsigned char)character;
#ifdef __Z_INTERRUPT_LINES
    /* A handler may print at any moment, so the stream's buffer stays out of use. */
    if (stream->flags & CONSOLE) return send(stream, &byte, 1) ? byte : EOF;
#endif
    if (stream->room == 0) return put_byte(byte, stream);
    unsigned char *to = stream->write_at;
    if (stream->flush_up_to == UNBUFFERED) {
        *to = byte;
        stream->flags |= USED;
        int sent = WRITE_STREAM(stream->file, to, 1);
        if (sent > 0) return byte;
        fail(stream, -sent);
        return EOF;
    }
    if (byte <= stream->flush_up_to) return put_byte(byte, stream);
    stream->room--;
    stream->write_at = to + 1;
    return *to = byte;
}

int putc(int, FILE *) __attribute__((alias("fputc")));
int putc_unlocked(int, FILE *) __attribute__((alias("fputc")));

int putchar(int character) { return fputc(character, stdout); }

int putchar_unlocked(int) __attribute__((alias("putchar")));

int puts(const char *text) {
    size_t size = strlen(text);
    if (!write_whole(stdout, text, size) || fputc('\n', stdout) == EOF) return EOF;
    return size + 1u <= INT_MAX ? (int)size + 1 : INT_MAX;
}

static int flush_all(void) {
    int result = 0;
    for (FILE *stream = __z_streams; stream; stream = stream->next)
        if (!__z_drain(stream)) result = EOF;
    return result;
}

int fflush(FILE *stream) {
    if (!stream) return flush_all();
    return (stream->write_at ? __z_drain(stream) : __z_settle(stream)) ? 0 : EOF;
}
