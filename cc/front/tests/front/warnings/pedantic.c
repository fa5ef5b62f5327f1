/* -std=gnu99 -Wpedantic */
#define NAMED(rest...) rest /* -Wvariadic-macros */
int none[0]; /* -Wpedantic */
struct empty {}; /* -Wpedantic */
struct outer { struct { int a; }; }; /* -Wpedantic */
__extension__ struct excused { struct { int a; }; };
enum { HUGE = 0x100000000 }; /* -Wpedantic */
int ranged[4] = { [0 ... 3] = 1 }; /* -Wpedantic */
int braces[1] = {}; /* -Wpedantic */
_Static_assert(1, ""); /* -Wpedantic */
; /* -Wpedantic */
void nothing(void) { return nothing(); } /* -Wpedantic */

int extensions(int a, void *p) {
    a = ({ 1; }); /* -Wpedantic */
    a = __extension__ ({ 1; });
    a = a ?: 2; /* -Wpedantic */
    a = 0b1; /* -Wpedantic */
    a = '\e'; /* -Wpedantic */
    a = sizeof(void); /* -Wpointer-arith */
    p = nothing; /* -Wpedantic */
    p = &&end; /* -Wpedantic */
    for (long long i = 0; i < (int[]){ [0] = 1 }[0]; i++) a++;
end:
    return a;
}
