/* C17 7.21: input and output. */
#ifndef _Z_STDIO_H
#define _Z_STDIO_H

#include <z/common.h>

typedef struct __z_stream FILE;
typedef long fpos_t;

#define EOF (-1)
#if __SIZEOF_POINTER__ > 2
#define BUFSIZ 4096
#else
#define BUFSIZ 256
#endif
#define FOPEN_MAX 64
#define FILENAME_MAX 1024
#define L_tmpnam 16
#define TMP_MAX 10000

#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2

#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2

extern FILE *const stdin, *const stdout, *const stderr;
#define stdin stdin
#define stdout stdout
#define stderr stderr

int remove(const char *);
int rename(const char *, const char *);
FILE *tmpfile(void);
char *tmpnam(char *);

FILE *fopen(const char *__restrict, const char *__restrict);
FILE *freopen(const char *__restrict, const char *__restrict, FILE *__restrict);
int fclose(FILE *);
int fflush(FILE *);
void setbuf(FILE *__restrict, char *__restrict);
int setvbuf(FILE *__restrict, char *__restrict, int, size_t);

int printf(const char *__restrict, ...) __Z_PRINTF(1, 2);
int fprintf(FILE *__restrict, const char *__restrict, ...) __Z_PRINTF(2, 3);
int sprintf(char *__restrict, const char *__restrict, ...) __Z_PRINTF(2, 3);
int snprintf(char *__restrict, size_t, const char *__restrict, ...) __Z_PRINTF(3, 4);
int vprintf(const char *__restrict, __builtin_va_list) __Z_PRINTF(1, 0);
int vfprintf(FILE *__restrict, const char *__restrict, __builtin_va_list) __Z_PRINTF(2, 0);
int vsprintf(char *__restrict, const char *__restrict, __builtin_va_list) __Z_PRINTF(2, 0);
int vsnprintf(char *__restrict, size_t, const char *__restrict, __builtin_va_list) __Z_PRINTF(3, 0);

int scanf(const char *__restrict, ...) __Z_SCANF(1, 2);
int fscanf(FILE *__restrict, const char *__restrict, ...) __Z_SCANF(2, 3);
int sscanf(const char *__restrict, const char *__restrict, ...) __Z_SCANF(2, 3);
int vscanf(const char *__restrict, __builtin_va_list) __Z_SCANF(1, 0);
int vfscanf(FILE *__restrict, const char *__restrict, __builtin_va_list) __Z_SCANF(2, 0);
int vsscanf(const char *__restrict, const char *__restrict, __builtin_va_list) __Z_SCANF(2, 0);

int fgetc(FILE *);
int getc(FILE *);
int getchar(void);
int ungetc(int, FILE *);
char *fgets(char *__restrict, int, FILE *__restrict);
#if !defined __STDC_VERSION__ || __STDC_VERSION__ < 201112L
char *gets(char *);
#endif
size_t fread(void *__restrict, size_t, size_t, FILE *__restrict);

int fputc(int, FILE *);
int putc(int, FILE *);
int putchar(int);
int fputs(const char *__restrict, FILE *__restrict);
int puts(const char *);
size_t fwrite(const void *__restrict, size_t, size_t, FILE *__restrict);

int fseek(FILE *, long, int);
long ftell(FILE *);
int fgetpos(FILE *__restrict, fpos_t *__restrict);
int fsetpos(FILE *, const fpos_t *);
void rewind(FILE *);

void clearerr(FILE *);
int feof(FILE *);
int ferror(FILE *);
void perror(const char *);

#ifdef __Z_POSIX
#include <z/posix.h>

typedef __builtin_va_list va_list;

FILE *fdopen(int, const char *);
int fileno(FILE *);
int fseeko(FILE *, off_t, int);
off_t ftello(FILE *);
ssize_t getline(char **__restrict, size_t *__restrict, FILE *__restrict);
ssize_t getdelim(char **__restrict, size_t *__restrict, int, FILE *__restrict);
int getc_unlocked(FILE *);
int getchar_unlocked(void);
int putc_unlocked(int, FILE *);
int putchar_unlocked(int);
#endif

#if defined _GNU_SOURCE || defined _DEFAULT_SOURCE || !defined __STRICT_ANSI__
int asprintf(char **__restrict, const char *__restrict, ...) __Z_PRINTF(2, 3);
int vasprintf(char **__restrict, const char *__restrict, __builtin_va_list) __Z_PRINTF(2, 0);
#endif

#endif
