/* C17 7.8: formats and conversions for the types of stdint.h. */
#ifndef _Z_INTTYPES_H
#define _Z_INTTYPES_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    intmax_t quot, rem;
} imaxdiv_t;

intmax_t imaxabs(intmax_t) __Z_CONST;
imaxdiv_t imaxdiv(intmax_t, intmax_t) __Z_CONST;
intmax_t strtoimax(const char *__restrict, char **__restrict, int);
uintmax_t strtoumax(const char *__restrict, char **__restrict, int);
intmax_t wcstoimax(const wchar_t *__restrict, wchar_t **__restrict, int);
uintmax_t wcstoumax(const wchar_t *__restrict, wchar_t **__restrict, int);

/* The length modifiers that depend on the machine. */
#if __INT_MAX__ < 2147483647
#define __Z_LENGTH_32 "l"
#else
#define __Z_LENGTH_32
#endif
#if __INT_MAX__ > __INTPTR_MAX__
#define __Z_LENGTH_POINTER "h"
#else
#define __Z_LENGTH_POINTER
#endif

#define PRId8 "d"
#define PRId16 "d"
#define PRId32 __Z_LENGTH_32 "d"
#define PRId64 "lld"
#define PRIdLEAST8 "d"
#define PRIdLEAST16 "d"
#define PRIdLEAST32 __Z_LENGTH_32 "d"
#define PRIdLEAST64 "lld"
#define PRIdFAST8 "d"
#define PRIdFAST16 "d"
#define PRIdFAST32 __Z_LENGTH_32 "d"
#define PRIdFAST64 "lld"
#define PRIdMAX "lld"
#define PRIdPTR __Z_LENGTH_POINTER "d"

#define PRIi8 "i"
#define PRIi16 "i"
#define PRIi32 __Z_LENGTH_32 "i"
#define PRIi64 "lli"
#define PRIiLEAST8 "i"
#define PRIiLEAST16 "i"
#define PRIiLEAST32 __Z_LENGTH_32 "i"
#define PRIiLEAST64 "lli"
#define PRIiFAST8 "i"
#define PRIiFAST16 "i"
#define PRIiFAST32 __Z_LENGTH_32 "i"
#define PRIiFAST64 "lli"
#define PRIiMAX "lli"
#define PRIiPTR __Z_LENGTH_POINTER "i"

#define PRIo8 "o"
#define PRIo16 "o"
#define PRIo32 __Z_LENGTH_32 "o"
#define PRIo64 "llo"
#define PRIoLEAST8 "o"
#define PRIoLEAST16 "o"
#define PRIoLEAST32 __Z_LENGTH_32 "o"
#define PRIoLEAST64 "llo"
#define PRIoFAST8 "o"
#define PRIoFAST16 "o"
#define PRIoFAST32 __Z_LENGTH_32 "o"
#define PRIoFAST64 "llo"
#define PRIoMAX "llo"
#define PRIoPTR __Z_LENGTH_POINTER "o"

#define PRIu8 "u"
#define PRIu16 "u"
#define PRIu32 __Z_LENGTH_32 "u"
#define PRIu64 "llu"
#define PRIuLEAST8 "u"
#define PRIuLEAST16 "u"
#define PRIuLEAST32 __Z_LENGTH_32 "u"
#define PRIuLEAST64 "llu"
#define PRIuFAST8 "u"
#define PRIuFAST16 "u"
#define PRIuFAST32 __Z_LENGTH_32 "u"
#define PRIuFAST64 "llu"
#define PRIuMAX "llu"
#define PRIuPTR __Z_LENGTH_POINTER "u"

#define PRIx8 "x"
#define PRIx16 "x"
#define PRIx32 __Z_LENGTH_32 "x"
#define PRIx64 "llx"
#define PRIxLEAST8 "x"
#define PRIxLEAST16 "x"
#define PRIxLEAST32 __Z_LENGTH_32 "x"
#define PRIxLEAST64 "llx"
#define PRIxFAST8 "x"
#define PRIxFAST16 "x"
#define PRIxFAST32 __Z_LENGTH_32 "x"
#define PRIxFAST64 "llx"
#define PRIxMAX "llx"
#define PRIxPTR __Z_LENGTH_POINTER "x"

#define PRIX8 "X"
#define PRIX16 "X"
#define PRIX32 __Z_LENGTH_32 "X"
#define PRIX64 "llX"
#define PRIXLEAST8 "X"
#define PRIXLEAST16 "X"
#define PRIXLEAST32 __Z_LENGTH_32 "X"
#define PRIXLEAST64 "llX"
#define PRIXFAST8 "X"
#define PRIXFAST16 "X"
#define PRIXFAST32 __Z_LENGTH_32 "X"
#define PRIXFAST64 "llX"
#define PRIXMAX "llX"
#define PRIXPTR __Z_LENGTH_POINTER "X"

#define SCNd8 "hhd"
#define SCNd16 "hd"
#define SCNd32 __Z_LENGTH_32 "d"
#define SCNd64 "lld"
#define SCNdLEAST8 "hhd"
#define SCNdLEAST16 "hd"
#define SCNdLEAST32 __Z_LENGTH_32 "d"
#define SCNdLEAST64 "lld"
#define SCNdFAST8 "d"
#define SCNdFAST16 "d"
#define SCNdFAST32 __Z_LENGTH_32 "d"
#define SCNdFAST64 "lld"
#define SCNdMAX "lld"
#define SCNdPTR __Z_LENGTH_POINTER "d"

#define SCNi8 "hhi"
#define SCNi16 "hi"
#define SCNi32 __Z_LENGTH_32 "i"
#define SCNi64 "lli"
#define SCNiLEAST8 "hhi"
#define SCNiLEAST16 "hi"
#define SCNiLEAST32 __Z_LENGTH_32 "i"
#define SCNiLEAST64 "lli"
#define SCNiFAST8 "i"
#define SCNiFAST16 "i"
#define SCNiFAST32 __Z_LENGTH_32 "i"
#define SCNiFAST64 "lli"
#define SCNiMAX "lli"
#define SCNiPTR __Z_LENGTH_POINTER "i"

#define SCNo8 "hho"
#define SCNo16 "ho"
#define SCNo32 __Z_LENGTH_32 "o"
#define SCNo64 "llo"
#define SCNoLEAST8 "hho"
#define SCNoLEAST16 "ho"
#define SCNoLEAST32 __Z_LENGTH_32 "o"
#define SCNoLEAST64 "llo"
#define SCNoFAST8 "o"
#define SCNoFAST16 "o"
#define SCNoFAST32 __Z_LENGTH_32 "o"
#define SCNoFAST64 "llo"
#define SCNoMAX "llo"
#define SCNoPTR __Z_LENGTH_POINTER "o"

#define SCNu8 "hhu"
#define SCNu16 "hu"
#define SCNu32 __Z_LENGTH_32 "u"
#define SCNu64 "llu"
#define SCNuLEAST8 "hhu"
#define SCNuLEAST16 "hu"
#define SCNuLEAST32 __Z_LENGTH_32 "u"
#define SCNuLEAST64 "llu"
#define SCNuFAST8 "u"
#define SCNuFAST16 "u"
#define SCNuFAST32 __Z_LENGTH_32 "u"
#define SCNuFAST64 "llu"
#define SCNuMAX "llu"
#define SCNuPTR __Z_LENGTH_POINTER "u"

#define SCNx8 "hhx"
#define SCNx16 "hx"
#define SCNx32 __Z_LENGTH_32 "x"
#define SCNx64 "llx"
#define SCNxLEAST8 "hhx"
#define SCNxLEAST16 "hx"
#define SCNxLEAST32 __Z_LENGTH_32 "x"
#define SCNxLEAST64 "llx"
#define SCNxFAST8 "x"
#define SCNxFAST16 "x"
#define SCNxFAST32 __Z_LENGTH_32 "x"
#define SCNxFAST64 "llx"
#define SCNxMAX "llx"
#define SCNxPTR __Z_LENGTH_POINTER "x"

#endif
