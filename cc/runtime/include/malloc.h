/* An old name for the allocator's part of stdlib.h. */
#ifndef _Z_MALLOC_H
#define _Z_MALLOC_H

#include <stdlib.h>

#endif
