/* C17 7.4: characters, in the "C" locale. */
#ifndef _Z_CTYPE_H
#define _Z_CTYPE_H

#include <z/common.h>

/* The library's one member that defines this macro gets the external definitions. */
#ifndef __Z_CTYPE_INLINE
#define __Z_CTYPE_INLINE extern __inline __attribute__((__gnu_inline__))
#endif

__Z_CTYPE_INLINE int isalpha(int __c) { return ((unsigned)__c | 32) - 'a' < 26; }
__Z_CTYPE_INLINE int isdigit(int __c) { return (unsigned)__c - '0' < 10; }
__Z_CTYPE_INLINE int isalnum(int __c) { return ((unsigned)__c | 32) - 'a' < 26 || (unsigned)__c - '0' < 10; }
__Z_CTYPE_INLINE int isxdigit(int __c) { return (unsigned)__c - '0' < 10 || ((unsigned)__c | 32) - 'a' < 6; }
__Z_CTYPE_INLINE int islower(int __c) { return (unsigned)__c - 'a' < 26; }
__Z_CTYPE_INLINE int isupper(int __c) { return (unsigned)__c - 'A' < 26; }
__Z_CTYPE_INLINE int isblank(int __c) { return __c == ' ' || __c == '\t'; }
__Z_CTYPE_INLINE int isspace(int __c) { return __c == ' ' || (unsigned)__c - '\t' < 5; }
__Z_CTYPE_INLINE int iscntrl(int __c) { return (unsigned)__c < ' ' || __c == 127; }
__Z_CTYPE_INLINE int isprint(int __c) { return (unsigned)__c - ' ' < 95; }
__Z_CTYPE_INLINE int isgraph(int __c) { return (unsigned)__c - '!' < 94; }
__Z_CTYPE_INLINE int tolower(int __c) { return (unsigned)__c - 'A' < 26 ? __c + 32 : __c; }
__Z_CTYPE_INLINE int toupper(int __c) { return (unsigned)__c - 'a' < 26 ? __c - 32 : __c; }
int ispunct(int) __Z_CONST;

#ifdef __Z_POSIX
int isascii(int) __Z_CONST;
int toascii(int) __Z_CONST;
#endif

#endif
