/* Prints, parses, sorts and searches records: most of the work is the C library's. */
#include <string.h>
#include "workload.h"

enum { RECORDS = 200 };
typedef struct { char *name; long serial; double price; } Record;
static Record records[RECORDS];

static int by_name(const void *a, const void *b) {
    return strcmp(((const Record *)a)->name, ((const Record *)b)->name);
}

static Record parse(char *line) {
    char *comma = strchr(line, ','), *rest;
    Record record = {malloc(comma - line + 1), strtol(comma + 1, &rest, 10), 0};
    *comma = '\0';
    strcpy(record.name, line);
    record.price = strtod(rest + 1, NULL);
    return record;
}

int main(int argc, char **argv) {
    uint32_t sum = 0;
    char line[64];
    for (int r = rounds(argc, argv); r > 0; r--) {
        for (int i = 0; i < RECORDS; i++) {
            unsigned long n = next_random();
            snprintf(line, sizeof line, "part-%04lx-%d,%ld,%.2f", n % 65521, i, (long)(n >> 9), n % 4000 / 4.0);
            records[i] = parse(line);
        }
        qsort(records, RECORDS, sizeof *records, by_name);
        for (int i = 0; i < RECORDS; i++) {
            const Record *found = bsearch(&records[i], records, RECORDS, sizeof *records, by_name);
            sum = mix(mix(sum, found->serial + strlen(found->name)), (uint32_t)(found->price * 4));
        }
        for (int i = 0; i < RECORDS; i++) free(records[i].name);
    }
    return report(sum);
}
