/* -Wshadow -Wcast-qual -Wcast-align=strict -Wwrite-strings -Wredundant-decls -Wnested-externs -Wold-style-definition -Wmissing-declarations -Wswitch-enum -Wswitch-default -Wfloat-equal -Wformat=2 -Wlogical-op -Wduplicated-cond -Wjump-misses-init -Wdeclaration-after-statement -Wpointer-arith -Wbad-function-cast */
int printf(const char *, ...);
enum state { IDLE, BUSY };
int total;
int twice(void);
int twice(void); /* -Wredundant-decls */
static int old(a) int a; { return a; } /* -Wold-style-definition */
static int hides(int total) { return total; } /* -Wshadow */

int undeclared(const char *text, void *any, float f, enum state state, int n) { /* -Wmissing-declarations */
    extern int inner; /* -Wnested-externs */
    char *writable = "text"; /* -Wdiscarded-qualifiers */
    int *words = (int *)writable; /* -Wcast-align */
    writable = (char *)text; /* -Wcast-qual */
    words = (int *)any;
    any = any + 1; /* -Wpointer-arith */
    n = f == 1; /* -Wfloat-equal */
    n = n && 2; /* -Wlogical-op */
    f = (float)twice(); /* -Wbad-function-cast */
    printf(text); /* -Wformat-security */
    printf(text, n); /* -Wformat-nonliteral */
    printf(n ? "a" : "b");
    if (n == 1) n++; else if (n == 1) n--; /* -Wduplicated-cond */
    switch (state) { case IDLE: default: break; } /* -Wswitch-enum */
    switch (n) { case 0: break; } /* -Wswitch-default */
    goto end; /* -Wjump-misses-init */
    int skipped = 1; /* -Wdeclaration-after-statement */
end:
    return skipped + old(1) + hides(inner) + *words;
}
