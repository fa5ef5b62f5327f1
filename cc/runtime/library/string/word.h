/* The widest unit in which raw bytes can move. A 24-bit word loses its fourth byte, so there it is a halfword. */
#ifndef STRING_WORD_H
#define STRING_WORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if __INT_MAX__ >= 0x7fffffff
typedef uint32_t Word;
#else
typedef uint16_t Word;
#endif

enum { WORD = sizeof(Word) };

/* 1 in every byte. */
#define ONES ((Word)((Word)-1 / 255))

static inline unsigned misalignment(const void *pointer) { return (uintptr_t)pointer & (WORD - 1); }
static inline bool is_aligned(const void *pointer) { return misalignment(pointer) == 0; }

#endif
