struct point { int x; int y 3; int z; }; // error: expected ';' after a member
int first(struct point *p) {
    int a = p->z // error: expected ';' after a declaration
    int b = (a + ; // error: expected an expression before ';'
    if (a { b++; } // error: expected ')' before '{'
    for (a = ; a < 3; a++) { b++; } // error: expected an expression
    int list[] = {1, , 2}; // error: expected an expression
    b++; else b++; // error: 'else' without
    retrun a; // error: did you mean 'return'?
    return a + 08 + 1.5q + 0x1.8 + ''; // error: invalid digit '8' // error: invalid suffix 'q' // error: needs an exponent // error: empty character
}
} // error: closes nothing
long float wide; // error: invalid combination
uint8_t byte; // error: <stdint.h>
point *origin; // error: use 'struct point'
int last(void) {
    return 0; // error: expected '}' at the end of the file
