/* Allocation on top of `malloc` and `aligned_alloc`, which a program or the interpreter may replace. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

void *calloc(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    void *data = malloc(bytes);
    return data ? memset(data, 0, bytes) : NULL;
}

int posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || alignment & (alignment - 1)) return EINVAL;
    void *data = aligned_alloc(alignment, size);
    if (!data) return ENOMEM;
    *result = data;
    return 0;
}
