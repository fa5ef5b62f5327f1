/* Each failed check prints its line, and the program's status says whether there was one. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int failures;

static void check(int holds, int line) {
    if (!holds) failures++, printf("line %d\n", line);
}

#define CHECK(condition) check((condition) != 0, __LINE__)
#define SAME(a, b) CHECK(strcmp(a, b) == 0)
#define SETS(error, condition) (errno = 0, CHECK((condition) && errno == error))
