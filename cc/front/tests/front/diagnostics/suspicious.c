int compute(int);
int old(void) __attribute__((deprecated("use compute")));
[[nodiscard]] int status(void);
enum colour { RED, GREEN, BLUE };
static int forgotten; // warning: unused variable 'forgotten'

int *suspicious(int n, unsigned count, const char *text, enum colour colour, int list[4], int spare) { // warning: unused parameter 'spare'
    int idle, written, table[2] = {0}; // warning: unused variable 'idle' // warning: 'written' is set but not used
    written = comput(1); // warning: did you mean 'compute'?
    puts(text); // warning: <stdio.h>
    long *wide = &n; // warning: incompatible pointer types
    char *writable = text; // warning: discards qualifiers
    n = writable; // warning: makes an integer from a pointer
    if (wide == list) n++; // warning: distinct pointer types
    if (n = 2) n++; // warning: assignment used as a condition
    if (n & 1 == count) n++; // warning: lower precedence
    if ((n & 1) == 1 && (n = 3) && (n < 1) | n) n++;
    if (n < count) n++; // warning: different signs
    if (text == "a") n++; // warning: use strcmp
    if (compute) n++; // warning: always true
    n == 1; // warning: result unused
    n = n / 0 + (0 ? 1 / 0 : 1); // warning: division by zero
    n = n << 32; // warning: shift count 32
    n = 2147483647 + 1; // warning: overflow in expression
    *writable = 300; // warning: from 300 to 44
    n = table[3] + sizeof list; // warning: outside the bounds // warning: size of a pointer
    n = old(); // warning: use compute
    status(); // warning: must be used
    switch (colour) { case RED: case BLUE: break; } // warning: 'GREEN' is not handled
skipped: // warning: unused label
    return table; // warning: address of local variable 'table'
}

int blameless(int n) {
    static const void *const steps[] = {&&done};
    int last;
    if ((last = compute(n)) > 0) goto *steps[0];
    [[maybe_unused]] spare:
done:
    return 0;
}
