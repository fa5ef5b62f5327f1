/* Debian's uthash-dev: count words in a hash table, sort it and empty it. Pointers, `malloc` and strings. */
#include <uthash.h>
#include "../benchmarks/workload.h"

typedef struct {
    char word[12];
    int count;
    UT_hash_handle hh;
} Entry;

static int by_count(const Entry *a, const Entry *b) {
    return a->count != b->count ? b->count - a->count : strcmp(a->word, b->word);
}

int main(int argc, char **argv) {
    uint32_t sum = 0;
    for (int r = rounds(argc, argv); r > 0; r--) {
        Entry *table = NULL, *entry, *next;
        for (int i = 0; i < 3000; i++) {
            char word[12], *end = word;
            for (uint32_t n = next_random() % 1000 * 977 + 1; n; n /= 13) *end++ = (char)('a' + n % 13);
            *end = '\0';
            HASH_FIND_STR(table, word, entry);
            if (!entry) {
                entry = calloc(1, sizeof *entry);
                strcpy(entry->word, word);
                HASH_ADD_STR(table, word, entry);
            }
            entry->count++;
        }
        HASH_SORT(table, by_count);
        HASH_ITER(hh, table, entry, next) {
            sum = mix(sum, entry->count * entry->word[0]);
            HASH_DEL(table, entry);
            free(entry);
        }
    }
    return report(sum);
}
