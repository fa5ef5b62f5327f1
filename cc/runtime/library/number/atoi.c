/* Decimal integers from text, without the checks that make `strtol` large. */
#include <ctype.h>
#include <stdlib.h>

long atol(const char *text) {
    while (isspace((unsigned char)*text)) text++;
    int negative = *text == '-';
    if (negative || *text == '+') text++;
    unsigned long value = 0;
    for (unsigned digit; (digit = (unsigned)(*text - '0')) < 10; text++) value = value * 10 + digit;
    return (long)(negative ? -value : value);
}

int atoi(const char *text) { return (int)atol(text); }
