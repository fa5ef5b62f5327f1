/* An old name for string.h. */
#ifndef _Z_MEMORY_H
#define _Z_MEMORY_H

#include <string.h>

#endif
