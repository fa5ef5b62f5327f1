/* C17 7.22: general utilities. */
#ifndef _Z_STDLIB_H
#define _Z_STDLIB_H

#include <z/common.h>

typedef __WCHAR_TYPE__ wchar_t;
typedef struct {
    int quot, rem;
} div_t;
typedef struct {
    long quot, rem;
} ldiv_t;
typedef struct {
    long long quot, rem;
} lldiv_t;

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX __INT_MAX__
#define MB_CUR_MAX ((size_t)4)

double atof(const char *);
int atoi(const char *);
long atol(const char *);
long long atoll(const char *);
float strtof(const char *__restrict, char **__restrict);
double strtod(const char *__restrict, char **__restrict);
long double strtold(const char *__restrict, char **__restrict);
long strtol(const char *__restrict, char **__restrict, int);
long long strtoll(const char *__restrict, char **__restrict, int);
unsigned long strtoul(const char *__restrict, char **__restrict, int);
unsigned long long strtoull(const char *__restrict, char **__restrict, int);

int rand(void);
void srand(unsigned);

void *malloc(size_t) __Z_MALLOC;
void *calloc(size_t, size_t) __Z_MALLOC;
void *aligned_alloc(size_t, size_t) __Z_MALLOC;
void *realloc(void *, size_t);
void free(void *);

void abort(void) __Z_NORETURN;
void exit(int) __Z_NORETURN;
void quick_exit(int) __Z_NORETURN;
void _Exit(int) __Z_NORETURN;
int atexit(void (*)(void));
int at_quick_exit(void (*)(void));
char *getenv(const char *);
int system(const char *);

void *bsearch(const void *, const void *, size_t, size_t, int (*)(const void *, const void *));
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));

int abs(int) __Z_CONST;
long labs(long) __Z_CONST;
long long llabs(long long) __Z_CONST;
div_t div(int, int) __Z_CONST;
ldiv_t ldiv(long, long) __Z_CONST;
lldiv_t lldiv(long long, long long) __Z_CONST;

int mblen(const char *, size_t);
int mbtowc(wchar_t *__restrict, const char *__restrict, size_t);
int wctomb(char *, wchar_t);
size_t mbstowcs(wchar_t *__restrict, const char *__restrict, size_t);
size_t wcstombs(char *__restrict, const wchar_t *__restrict, size_t);

#ifdef __Z_POSIX
#include <alloca.h>

int posix_memalign(void **, size_t, size_t);
long random(void);
void srandom(unsigned);
int rand_r(unsigned *);
double drand48(void);
long lrand48(void);
long mrand48(void);
void srand48(long);
#endif

#endif
