/* What becomes of streams at `exit`. Only a program that opens a stream or reads one links this. */
#include "stdio/stream.h"

FILE **__z_link_to(FILE *stream) {
    FILE **link = &__z_streams;
    while (*link && *link != stream) link = &(*link)->next;
    return link;
}

void __z_enlist(FILE *stream) {
    FILE **link = __z_link_to(stream);
    if (!*link) {
        stream->next = NULL;
        *link = stream;
    }
    stream->flags |= LISTED;
}

void __z_finish_streams(void) {
    for (FILE *stream = __z_streams; stream; stream = stream->next) {
        __z_drain(stream);
        give_back_input(stream);
    }
}
