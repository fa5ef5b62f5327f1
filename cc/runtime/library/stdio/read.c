/* Unformatted input, and the standard input stream. */
#include <string.h>
#include "start/host.h"
#include "stdio/stream.h"

static unsigned char input_buffer[STANDARD_BUFFER(BUFSIZ)];

static FILE standard_input = {
    .flush_up_to = FULLY_BUFFERED,
    .buffer = input_buffer,
    .capacity = sizeof input_buffer,
    .flags = READABLE,
};

FILE *const stdin = &standard_input;

bool __z_begin_reading(FILE *stream) {
    if (!(stream->flags & READABLE)) {
        errno = EBADF;
        stream->flags |= FAILED;
        return false;
    }
    stream->flags |= USED;
    if (stream->write_at && !__z_settle(stream)) return false;
    if (stream->read_at == stream->read_end) stream->read_at = stream->read_end = stream->buffer + PUSHBACK;
    return true;
}

/* Reads past the empty buffer. Gives 0 at the end or on an error, and notes which. */
static size_t receive(FILE *stream, unsigned char *bytes, size_t most) {
    if (stream->flags & AT_END) return 0;
    if (!(stream->flags & LISTED)) __z_enlist(stream);
    int size = checked(READ_STREAM(stream->file, bytes, most));
    if (size > 0) return (size_t)size;
    stream->flags |= size == 0 ? AT_END : FAILED;
    return 0;
}

bool __z_refill(FILE *stream) {
    if (!__z_begin_reading(stream)) return false;
    size_t most = stream->flush_up_to == UNBUFFERED ? 1 : stream->capacity - PUSHBACK;
    stream->read_end += receive(stream, stream->read_at, most);
    return stream->read_at != stream->read_end;
}

int fgetc(FILE *stream) {
    return stream->read_at != stream->read_end || __z_refill(stream) ? *stream->read_at++ : EOF;
}

int getc(FILE *) __attribute__((alias("fgetc")));
int getc_unlocked(FILE *) __attribute__((alias("fgetc")));

int getchar(void) { return fgetc(stdin); }

int getchar_unlocked(void) __attribute__((alias("getchar")));

int ungetc(int character, FILE *stream) {
    if (character == EOF) return EOF;
    if (!stream->read_at && !__z_begin_reading(stream)) return EOF;
    if (stream->read_at == stream->buffer) return EOF;
    stream->flags &= ~AT_END;
    return *--stream->read_at = (unsigned char)character;
}

char *fgets(char *restrict line, int size, FILE *restrict stream) {
    if (size <= 0) return NULL;
    char *to = line;
    for (size_t room = (size_t)(size - 1); room > 0;) {
        if (peek_byte(stream) == EOF) {
            if (to == line || !(stream->flags & AT_END)) return NULL;
            break;
        }
        size_t most = unread_bytes(stream) < room ? unread_bytes(stream) : room;
        unsigned char *from = stream->read_at, *end = from + most, byte;
        do *to++ = (char)(byte = *from++);
        while (byte != '\n' && from != end);
        stream->read_at = from;
        if (byte == '\n') break;
        room -= most;
    }
    *to = '\0';
    return line;
}

/* C11 dropped this, but older programs call it. */
char *gets(char *line) {
    char *to = line;
    int byte;
    while ((byte = getchar()) != EOF && byte != '\n') *to++ = (char)byte;
    if (byte == EOF && (to == line || !(stdin->flags & AT_END))) return NULL;
    *to = '\0';
    return line;
}

size_t fread(void *restrict items, size_t size, size_t count, FILE *restrict stream) {
    unsigned char *to = items;
    size_t wanted = size == 1 ? count : (size_t)((unsigned)size * count), missing = wanted;
    while (missing > 0) {
        size_t got = unread_bytes(stream);
        if (got == 0 && (missing >= stream->capacity / 2 || stream->flush_up_to == UNBUFFERED)) {
            got = __z_begin_reading(stream) ? receive(stream, to, missing) : 0;
            if (got == 0) break;
        } else {
            if (peek_byte(stream) == EOF) break;
            got = unread_bytes(stream) < missing ? unread_bytes(stream) : missing;
            memcpy(to, stream->read_at, got);
            stream->read_at += got;
        }
        to += got;
        missing -= got;
    }
    if (wanted == 0) return 0;
    return missing == 0 ? count : (size_t)(wanted - missing) / size;
}
