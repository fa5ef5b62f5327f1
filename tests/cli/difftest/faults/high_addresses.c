/* The test puts data just below the middle of the address space, so this array straddles it. */
typedef __UINTPTR_TYPE__ address;
#define TOP_BIT ((address)1 << (__Z_POINTER_BITS - 1))

short array[1024] = {1};

APART int is_below(short *a, short *b) { return a < b; }
APART unsigned long long widen(short *p) { return (address)p; }
APART long distance(short *a, short *b) { return b - a; }

APART int count_up(short *p, short *end) {
    int count = 0;
    for (; p < end; p++) *p = ++count;
    return count;
}

APART long sum_down(short *start, short *p) {
    long sum = 0;
    while (p > start) sum += *--p;
    return sum;
}

int main(void) {
    short local = 7, *end = array + 1024;
    CHECK(!((address)array & TOP_BIT) && (address)end & TOP_BIT && (address)&local & TOP_BIT);
    CHECK(is_below(array, end) && !is_below(end, array));
    CHECK(widen(end) - widen(array) == sizeof array && widen(end) / 2 < TOP_BIT);
    CHECK(distance(array, end) == 1024 && distance(end, array) == -1024);
    CHECK(count_up(array, end) == 1024 && sum_down(array, end) == 1024L * 1025 / 2);
    CHECK(*(short *)(address)widen(end - 1) == 1024 && *(short *)(address)widen(&local) == 7);
    return 0;
}
