/* What a failed `assert` does. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

void __z_assertion_failed(const char *condition, const char *file, long line, const char *function) {
    fprintf(stderr, "%s:%ld: %s: Assertion `%s' failed.\n", file, line, function, condition);
    abort();
}
