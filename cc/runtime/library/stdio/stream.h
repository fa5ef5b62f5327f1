/* Streams: one buffer that serves reading or writing, whichever was done last. */
#ifndef STDIO_STREAM_H
#define STDIO_STREAM_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include "start/host.h"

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
    /* Read or written, or given an orientation. Unless it is `WIDE`, that makes it a stream of bytes. */
    USED = 256,
    /* Standard output or error, which the host buffers. The stream holds nothing back, so a fault loses nothing. */
    CONSOLE = 512,
    /* Known to be in `__z_streams`. */
    LISTED = 1024
};

/* Values of `flush_up_to`. */
enum { FULLY_BUFFERED = -1, LINE_BUFFERED = '\n', UNBUFFERED = 255 };

/* The start of the buffer is kept free while reading, for characters that are pushed back. */
enum { PUSHBACK = 8 };

/* The size of a standard stream's buffer. A large one saves host calls, and on bare metal would only waste RAM. */
#ifdef BARE_METAL
#define STANDARD_BUFFER(size) 32
#else
#define STANDARD_BUFFER(size) (size)
#endif

struct __z_stream {
    size_t room;
    unsigned char *write_at; /* null unless writing */
    /* A byte above this value stays in the buffer. An unbuffered stream has bytes there only during a call. */
    int flush_up_to;
    unsigned char *read_at, *read_end;
    unsigned char *buffer;
    size_t capacity;
    int file;
    unsigned flags;
    FILE *next;
    /* Passes output on up to its last newline. Only a program that asks for line buffering links the code. */
    bool (*drain_lines)(FILE *);
};

/* Every stream that may hold output, or input that it has read ahead. */
extern FILE *__z_streams;

/* The link that points to the stream, or else the last link. */
FILE **__z_link_to(FILE *);

void __z_enlist(FILE *);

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
static inline bool finish_output(FILE *stream) {
    if (stream->flush_up_to == UNBUFFERED) return __z_drain(stream);
    return stream->flush_up_to == FULLY_BUFFERED || stream->drain_lines(stream);
}

static inline int peek_byte(FILE *stream) {
    return stream->read_at != stream->read_end || __z_refill(stream) ? *stream->read_at : EOF;
}

static inline size_t unread_bytes(const FILE *stream) {
    return stream->read_at ? (size_t)(stream->read_end - stream->read_at) : 0;
}

/* Leaves standard input, which other programs may share, where the program stopped reading it. A pipe refuses; that
   is not looked at, so that a pipe and a file take the same cycles. */
static inline void give_back_input(FILE *stream) {
    if (stream->file != 0) return;
    long long offset = -(long long)unread_bytes(stream);
    if (offset != 0) HOST(HOST_SEEK, 0, ADDRESS(&offset), SEEK_CUR);
}

/* The body of a variadic function that hands its `arguments` on. */
#define RETURN_WITH_ARGUMENTS(last, call) \
    va_list arguments;                    \
    va_start(arguments, last);            \
    int result = call;                    \
    va_end(arguments);                    \
    return result

#endif
