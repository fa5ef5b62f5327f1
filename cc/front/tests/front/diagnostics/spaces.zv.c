#define SLOW __attribute__((address_space(11)))
SLOW float table[4];
SLOW float *cursor = table;
float *plain = table; // error: changes the address space
void f(void) {
    SLOW int local; // error: cannot be in an address space
}
