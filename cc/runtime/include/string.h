/* C17 7.24: strings and blocks of bytes. */
#ifndef _Z_STRING_H
#define _Z_STRING_H

#include <z/common.h>

void *memcpy(void *__restrict, const void *__restrict, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
int memcmp(const void *, const void *, size_t) __Z_PURE;
void *memchr(const void *, int, size_t) __Z_PURE;

size_t strlen(const char *) __Z_PURE;
char *strcpy(char *__restrict, const char *__restrict);
char *strncpy(char *__restrict, const char *__restrict, size_t);
char *strcat(char *__restrict, const char *__restrict);
char *strncat(char *__restrict, const char *__restrict, size_t);
int strcmp(const char *, const char *) __Z_PURE;
int strncmp(const char *, const char *, size_t) __Z_PURE;
int strcoll(const char *, const char *) __Z_PURE;
size_t strxfrm(char *__restrict, const char *__restrict, size_t);
char *strchr(const char *, int) __Z_PURE;
char *strrchr(const char *, int) __Z_PURE;
size_t strspn(const char *, const char *) __Z_PURE;
size_t strcspn(const char *, const char *) __Z_PURE;
char *strpbrk(const char *, const char *) __Z_PURE;
char *strstr(const char *, const char *) __Z_PURE;
char *strtok(char *__restrict, const char *__restrict);
char *strerror(int);

#if defined __Z_POSIX || defined __Z_C23
void *memccpy(void *__restrict, const void *__restrict, int, size_t);
char *strdup(const char *) __Z_MALLOC;
char *strndup(const char *, size_t) __Z_MALLOC;
#endif

#ifdef __Z_POSIX
#include <strings.h>

size_t strnlen(const char *, size_t) __Z_PURE;
char *stpcpy(char *__restrict, const char *__restrict);
char *stpncpy(char *__restrict, const char *__restrict, size_t);
char *strtok_r(char *__restrict, const char *__restrict, char **__restrict);
char *strsep(char **__restrict, const char *__restrict);
#endif

#ifdef _GNU_SOURCE
void *mempcpy(void *__restrict, const void *__restrict, size_t);
void *memrchr(const void *, int, size_t) __Z_PURE;
void *memmem(const void *, size_t, const void *, size_t) __Z_PURE;
char *strchrnul(const char *, int) __Z_PURE;
#endif

#endif
