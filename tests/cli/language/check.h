/* Each program here checks itself, on any machine. gcc or clang passes each too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("%s:%d failed\n", __FILE__, __LINE__), exit(1)))
#define HAS_TYPE(value, type) _Generic((value), type: 1, default: 0)
