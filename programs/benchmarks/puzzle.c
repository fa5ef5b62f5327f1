/* Counts the ways to place nine queens, and matches patterns by backtracking: recursion and short calls. */
#include "workload.h"

enum { QUEENS = 9, ALL = (1 << QUEENS) - 1 };

long place(unsigned columns, unsigned rising, unsigned falling) {
    if (columns == ALL) return 1;
    long ways = 0;
    for (unsigned open = ~(columns | rising | falling) & ALL; open; open &= open - 1) {
        unsigned queen = open & -open;
        ways += place(columns | queen, (rising | queen) << 1, (falling | queen) >> 1);
    }
    return ways;
}

/* `?` stands for any character, and `*` for any number of them. */
int matches(const char *pattern, const char *text) {
    switch (*pattern) {
    case '\0': return !*text;
    case '*': return matches(pattern + 1, text) || (*text && matches(pattern, text + 1));
    case '?': return *text && matches(pattern + 1, text + 1);
    default: return *pattern == *text && matches(pattern + 1, text + 1);
    }
}

int main(int argc, char **argv) {
    static const char *const patterns[] = {"*ab?a*c", "a*b*c*d", "*?dd*a?b*"};
    uint32_t sum = 0;
    for (int r = rounds(argc, argv); r > 0; r--) {
        sum = mix(sum, place(r & 1 ? 0 : 1, 0, 0));
        for (int i = 0; i < 200; i++) {
            char text[33] = "";
            for (int k = 0; k < 32; k++) text[k] = 'a' + next_random() % 4;
            sum = mix(sum, matches(patterns[i % 3], text));
        }
    }
    return report(sum);
}
