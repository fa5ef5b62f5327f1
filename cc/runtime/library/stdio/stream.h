/* Streams: one buffer that serves reading or writing, whichever was done last. */
#ifndef STDIO_STREAM_H
#define STDIO_STREAM_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    READABLE = 1,
    WRITABLE = 2,
    APPENDS = 4,
    AT_END = 8,
    FAILED = 16,
    ALLOCATED = 32,
    /* Backed by a string, not a file. What does not fit is dropped. */
    IN_MEMORY = 64,
    WIDE = 128,
    NARROW = 256
};

/* Values of `flush_up_to`. */
enum { FULLY_BUFFERED = -1, LINE_BUFFERED = '\n', UNBUFFERED = 255 };

/* The start of the buffer is kept free while reading, for characters that are pushed back. */
enum { PUSHBACK = 8 };

struct __z_stream {
    size_t room;
    unsigned char *write_at; /* null unless writing */
    /* A single byte up to this value is passed on at once. If any is, so is the output of each whole
       call: the host buffers the console itself, and a fault then loses nothing. */
    int flush_up_to;
    unsigned char *read_at, *read_end;
    unsigned char *buffer;
    size_t capacity;
    int file;
    unsigned flags;
    FILE *next;
};

/* Every stream that may hold output. */
extern FILE *__z_streams;

/* Passes buffered output to the host. */
bool __z_drain(FILE *);

/* Buffers the bytes, and tells whether all went well. */
bool __z_put(FILE *, const void *, size_t);

/* Reads ahead once the buffer is used up, and tells whether there is a byte to take. */
bool __z_refill(FILE *);

/* Switches to reading. */
bool __z_begin_reading(FILE *);

/* Leaves the stream neither reading nor writing, with the file's position equal to the stream's. */
bool __z_settle(FILE *);

/* Ends a call that wrote to the stream. */
static inline bool finish_output(FILE *stream) { return stream->flush_up_to == FULLY_BUFFERED || __z_drain(stream); }

static inline int peek_byte(FILE *stream) {
    return stream->read_at != stream->read_end || __z_refill(stream) ? *stream->read_at : EOF;
}

static inline size_t unread_bytes(const FILE *stream) {
    return stream->read_at ? (size_t)(stream->read_end - stream->read_at) : 0;
}

/* The body of a variadic function that hands its `arguments` on. */
#define RETURN_WITH_ARGUMENTS(last, call) \
    va_list arguments;                    \
    va_start(arguments, last);            \
    int result = call;                    \
    va_end(arguments);                    \
    return result

#endif
