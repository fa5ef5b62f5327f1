/* Increments that must not fold into an access, negative steps, and addresses that are still needed. */
short data[16] = {0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110, 120, 130, 140, 150};
short *escaped;
volatile int three = 3;

struct node { struct node *next; short value; } last = {0, 5}, first = {&last, 4};

APART int other_pointer_moves(short *p, short *q) { q += 2; escaped = q; return *p; }
APART int read_before_the_step(short *p) { short *next = p + 1; escaped = next; return *p; }
APART int step_differs_from_offset(short *p) { int value = p[2]; escaped = p + 3; return value; }
APART int step_is_conditional(short *p, int move) { if (move) p += 4; escaped = p + 1; return *p; }
APART int base_is_used_again(short *p) { return p[5] - p[1] + p[3] - p[0]; }
APART int base_lives_across_a_call(short *p) { int far = p[7]; return far + base_is_used_again(p + 1) + *p; }
APART int load_replaces_its_address(struct node *n) { return n->next->value * 10 + n->value; }
APART void store_its_own_address(void **p) { p[1] = p; p[2] = &p[2]; }
APART int both_arms_move(short *p, int up) { int v = up ? *++p : *--p; return v + p[1]; }

APART int walk(short *p, int step, int count) {
    int sum = 0;
    while (count--) { sum = sum * 2 + *p; p += step; }
    escaped = p;
    return sum;
}

APART void reverse(short *low, short *high) {
    while (low < --high) { short kept = *low; *low++ = *high; *high = kept; }
}

APART int counter_beside_the_cursor(short *p, int count) {
    int sum = 0, spare = 0;
    for (int i = count; i > 0; i--, spare += 2) sum += p[i] - p[i - 1];
    return sum + spare;
}

int main(void) {
    short *middle = data + three * 2;
    void *cells[3];
    CHECK(other_pointer_moves(middle, middle) == 60 && escaped == data + 8);
    CHECK(read_before_the_step(middle) == 60 && escaped == data + 7);
    CHECK(step_differs_from_offset(middle) == 80 && escaped == data + 9);
    CHECK(step_is_conditional(middle, three - 3) == 60 && escaped == data + 7);
    CHECK(step_is_conditional(middle, three) == 100 && escaped == data + 11);
    CHECK(base_is_used_again(middle) == 70);
    CHECK(base_lives_across_a_call(middle) == 130 + 70 + 60);
    CHECK(load_replaces_its_address(three ? &first : &last) == 54);
    store_its_own_address(cells);
    CHECK(cells[1] == cells && cells[2] == cells + 2);
    CHECK(both_arms_move(middle, three) == 150 && both_arms_move(middle, three - 3) == 110);
    CHECK(walk(middle, -2, three) == 60 * 4 + 40 * 2 + 20 && escaped == data);
    CHECK(walk(middle, three - 3, 2) == 180 && escaped == middle);
    CHECK(walk(data + 15, -three, 5) == 150 * 16 + 120 * 8 + 90 * 4 + 60 * 2 + 30 && escaped == data);
    CHECK(counter_beside_the_cursor(middle, three + 2) == 60);
    reverse(data + 1, middle);
    CHECK(data[0] == 0 && data[1] == 50 && data[3] == 30 && data[5] == 10 && data[6] == 60);
    return 0;
}
