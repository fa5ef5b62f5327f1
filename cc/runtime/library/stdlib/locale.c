/* The one locale. */
#include <limits.h>
#include <locale.h>
#include <string.h>

char *setlocale(int category, const char *name) {
    static const char *const names[] = {"", "C", "POSIX", "C.UTF-8", "C.utf8"};
    if (category < LC_CTYPE || category > LC_ALL) return NULL;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!name || strcmp(name, names[i]) == 0) return "C";
    return NULL;
}

struct lconv *localeconv(void) {
    enum { NONE = CHAR_MAX };
    static struct lconv conventions = {
        ".",  "",   "",   "",   "",   "",   "",   "",   "",   "",   NONE, NONE,
        NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE,
    };
    return &conventions;
}
