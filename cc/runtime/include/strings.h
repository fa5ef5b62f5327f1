/* POSIX: strings compared without case, and older names. */
#ifndef _Z_STRINGS_H
#define _Z_STRINGS_H

#include <z/common.h>

int strcasecmp(const char *, const char *) __Z_PURE;
int strncasecmp(const char *, const char *, size_t) __Z_PURE;
int bcmp(const void *, const void *, size_t) __Z_PURE;
void bcopy(const void *, void *, size_t);
void bzero(void *, size_t);
int ffs(int) __Z_CONST;

#endif
