/* Memory in the caller's frame. */
#ifndef _Z_ALLOCA_H
#define _Z_ALLOCA_H

#include <z/common.h>

void *alloca(size_t);
#define alloca(size) __builtin_alloca(size)

#endif
