/* Each of zdsp's addressing modes through its builtins. The results follow from the modes' meanings. */
#define CHECK(condition) if (!(condition)) return __LINE__

#if !defined __Z_HAS_ADDRESSING_CIRCULAR || !defined __Z_HAS_ADDRESSING_REVERSED || defined __Z_HAS_ADDRESSING_OTHER
#error the macros do not follow the machine
#endif

static int squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
struct Delay { short *next, line[5]; };

__attribute__((noipa)) void reorder(int *to, const int *from, int count) {
    unsigned offset = 0;
    for (int n = 0; n < count; n++) to[n] = __builtin_z_load_reversed(from, &offset, count * sizeof *from / 2);
}

__attribute__((noipa)) void push(struct Delay *delay, int sample) {
    __builtin_z_store_circular(sample, &delay->next, sizeof(short), delay->line, sizeof delay->line);
}

/* No one instruction loads these, so the mode becomes ordinary arithmetic. */
__attribute__((noipa)) long long back(long long **p, long long *ring) {
    return __builtin_z_load_circular(p, -8, ring, 24);
}

int main(void) {
    int *p = squares, shuffled[8];
    CHECK(__builtin_z_load_plain(p + 2) == 4);
    CHECK(__builtin_z_load_offset(p, 12) == 9);
    CHECK(__builtin_z_load_pre(&p, 8) == 4 && p == squares + 2);
    CHECK(__builtin_z_load_post(&p, 4) == 4 && p == squares + 3);
    (void)__builtin_z_load_post(&p, -4);
    CHECK(p == squares + 2);

    reorder(shuffled, squares, 8);
    static const int order[8] = {0, 4, 2, 6, 1, 5, 3, 7};
    for (int n = 0; n < 8; n++) CHECK(shuffled[n] == order[n] * order[n]);

    struct Delay delay = {delay.line};
    for (int n = 1; n <= 7; n++) push(&delay, -n);
    CHECK(delay.line[0] == -6 && delay.line[1] == -7 && delay.line[2] == -3 && delay.next == delay.line + 2);

    long long wide[3] = {1LL << 40, 2, 3}, *at = wide;
    CHECK(back(&at, wide) == 1LL << 40 && at == wide + 2);
    return 0;
}
