/* The string functions that are the same for bytes and wide characters. The including file defines:
 *
 *   Character   the type of an element
 *   Ordered     the type as which elements compare
 *   Wanted      the type in which an element to look for is passed
 *   STR(name)   the function's name, from what follows `str` or `wcs`
 *   MEM(name)   the same for `mem` or `wmem`
 *   TOKENISE    the name of the function that splits a string and keeps its place in an argument */
#include <stddef.h>

static inline int order(Ordered a, Ordered b) { return sizeof a == 1 ? (int)(a - b) : (a > b) - (a < b); }

int STR(cmp)(const Character *a, const Character *b) {
    Ordered x = (Ordered)*a, y = (Ordered)*b;
    /* Two steps a pass halve the cost of the jump. */
    while (x == y && x && (x = (Ordered)*++a) == (y = (Ordered)*++b) && x) x = (Ordered)*++a, y = (Ordered)*++b;
    return order(x, y);
}

int STR(ncmp)(const Character *a, const Character *b, size_t most) {
    if (most == 0) return 0;
    Ordered x = (Ordered)*a, y = (Ordered)*b;
    while (x == y && x && --most > 0) x = (Ordered)*++a, y = (Ordered)*++b;
    return order(x, y);
}

int STR(coll)(const Character *a, const Character *b) { return STR(cmp)(a, b); }

Character *STR(cpy)(Character *restrict target, const Character *restrict from) {
    Character *to = target;
    if ((*to = *from))
        while ((*++to = *++from) && (*++to = *++from)) continue;
    return target;
}

Character *STR(ncpy)(Character *restrict target, const Character *restrict from, size_t size) {
    Character *to = target;
    for (; size > 0 && *from; size--) *to++ = *from++;
    if (size > 0) MEM(set)(to, 0, size);
    return target;
}

Character *STR(cat)(Character *restrict target, const Character *restrict from) {
    STR(cpy)(target + STR(len)(target), from);
    return target;
}

Character *STR(ncat)(Character *restrict target, const Character *restrict from, size_t most) {
    Character *to = target + STR(len)(target);
    for (; most > 0 && *from; most--) *to++ = *from++;
    *to = 0;
    return target;
}

size_t STR(xfrm)(Character *restrict to, const Character *restrict from, size_t size) {
    size_t length = STR(len)(from);
    if (length < size) STR(cpy)(to, from);
    return length;
}

Character *STR(chr)(const Character *text, Wanted wanted) {
    Ordered here = (Ordered)*text;
    while (here != (Ordered)wanted && here) here = (Ordered)*++text;
    return here == (Ordered)wanted ? (Character *)text : NULL;
}

Character *STR(rchr)(const Character *text, Wanted wanted) {
    const Character *last = NULL;
    do
        if (*text == (Character)wanted) last = text;
    while (*text++);
    return (Character *)last;
}

size_t STR(spn)(const Character *text, const Character *allowed) {
    const Character *at = text;
    while (*at && STR(chr)(allowed, *at)) at++;
    return (size_t)(at - text);
}

size_t STR(cspn)(const Character *text, const Character *stops) {
    const Character *at = text;
    while (!STR(chr)(stops, *at)) at++;
    return (size_t)(at - text);
}

Character *STR(pbrk)(const Character *text, const Character *wanted) {
    text += STR(cspn)(text, wanted);
    return *text ? (Character *)text : NULL;
}

Character *STR(str)(const Character *text, const Character *wanted) {
    if (!*wanted) return (Character *)text;
    for (; (text = STR(chr)(text, *wanted)); text++) {
        size_t matched = 1;
        while (wanted[matched] && text[matched] == wanted[matched]) matched++;
        if (!wanted[matched]) return (Character *)text;
        if (!text[matched]) break;
    }
    return NULL;
}

Character *TOKENISE(Character *restrict text, const Character *restrict separators, Character **restrict rest) {
    if (!text && !(text = *rest)) return NULL;
    text += STR(spn)(text, separators);
    Character *end = text + STR(cspn)(text, separators);
    *rest = *end ? end + 1 : end;
    if (end == text) return NULL;
    if (*end) *end = 0;
    return text;
}
