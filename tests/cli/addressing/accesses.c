/* Fields, arrays, globals, strides, a large frame, spills and longjmp. It exits with the line of a wrong result. */
#include <setjmp.h>
#include <stdarg.h>

#define CHECK(condition) if (!(condition)) return __LINE__
#define OPAQUE __attribute__((noipa))

struct Node { char tag; short weight; struct Node *next; char padding[3000]; int last; };
static struct Node nodes[3];
int table[16], counter;
static jmp_buf escape;

OPAQUE int fields(struct Node *node) {
    int sum = 0;
    for (; node; node = node->next) sum += node->tag + node->weight + node->last;
    return sum;
}

OPAQUE int element(int *array, int index) { return array[index]; }
OPAQUE int global_element(int index) { return table[index]; }
OPAQUE void count(void) { counter++; }
OPAQUE int at_address(unsigned address) { return *(int *)(__UINTPTR_TYPE__)(address & -2u); }

OPAQUE int dot(const short *a, const short *b, int count) {
    int sum = 0;
    while (count--) sum += *a++ * *b++;
    return sum;
}

OPAQUE int column(const int *cell, int stride, int count) {
    int sum = 0;
    for (; count > 0; count--, cell += stride) sum += *cell;
    return sum;
}

OPAQUE void reverse(char *to, const char *from, int count) {
    for (from += count; count--;) *to++ = *--from;
}

OPAQUE int total(int count, ...) {
    va_list list;
    va_start(list, count);
    int sum = 0;
    while (count--) sum += va_arg(list, int);
    va_end(list);
    return sum;
}

OPAQUE int large_frame(int n) {
    volatile char before = 1, bytes[5000], after = 2;
    int a = element(table, n), b = element(table, n + 1), c = element(table, n + 2), d = element(table, n + 3);
    bytes[0] = 3, bytes[4999] = 4, bytes[n] = 5;
    return total(9, a, b, c, d, before, after, bytes[0], bytes[4999], bytes[n]) + a * b + c * d;
}

OPAQUE void leave(int status) { longjmp(escape, status); }

int main(void) {
    for (int n = 0; n < 16; n++) table[n] = n * n;
    for (int n = 0; n < 3; n++) {
        nodes[n].tag = 1, nodes[n].weight = 10, nodes[n].last = 100, nodes[n].next = n < 2 ? nodes + n + 1 : 0;
    }
    CHECK(fields(nodes) == 333);
    CHECK(element(table + 8, -3) == 25 && global_element(7) == 49 && at_address((__UINTPTR_TYPE__)&table[3]) == 9);
    count(), count();
    CHECK(counter == 2);

    static const short a[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, b[] = {1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1};
    CHECK(dot(a, b, 11) == 6 && dot(a, b, 2) == -1);
    CHECK(column(table, 4, 4) == 0 + 16 + 64 + 144 && column(table + 15, -5, 3) == 225 + 100 + 25);
    char text[4] = "";
    reverse(text, "abc", 3);
    CHECK(text[0] == 'c' && text[1] == 'b' && text[2] == 'a');
    CHECK(large_frame(2) == 4 + 9 + 16 + 25 + 15 + 4 * 9 + 16 * 25);

    int status = setjmp(escape);
    if (status == 0) leave(7);
    CHECK(status == 7);
    return 0;
}
