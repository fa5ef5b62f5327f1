/* The allocator.
 *
 * A block starts with its size, and its payload is aligned for any type. Free neighbours are merged,
 * and kept in bins by size. Small blocks skip all that: they wait on a list for their exact size, and
 * still count as used. Those lists are merged each time that the heap has grown by half, and before
 * a request fails, so they cannot hoard memory. */
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <zsim.h>

/* Handlers and tasks may allocate too, so interrupts are held off from here to the end of the block. */
#ifdef __Z_INTERRUPT_LINES
static inline void unlock(const unsigned *state) { zsim_restore_interrupts(*state); }
#define LOCK_HEAP __attribute__((cleanup(unlock))) unsigned interrupts = zsim_save_interrupts()
#else
#define LOCK_HEAP (void)0
#endif

extern char __heap_start[], __heap_end[];

typedef struct Block {
    size_t header;
    struct Block *next, *previous; /* these two lie in the payload, and a free block's size also ends it */
} Block;

enum { FREE = 1, AFTER_FREE = 2, FLAGS = FREE | AFTER_FREE, HEADER = sizeof(size_t) };

#if __INT_MAX__ >= 0x7fffffff
enum { ALIGNMENT = 16, SMALLEST = 16 }; /* vectors need that much */
#else
enum { ALIGNMENT = 4, SMALLEST = 8 };
#endif

#if __SIZEOF_POINTER__ > 2
enum { LARGEST_SMALL = 512, SIZE_BITS = 32, LEAST_GROWTH = 65536 };
#else
enum { LARGEST_SMALL = 64, SIZE_BITS = 16, LEAST_GROWTH = 1024 };
#endif

/* How many blocks of a request's own bin are tried while a larger bin would do. */
enum { TRIES = 8 };

static struct {
    /* The start of the heap's unused end, and the highest that it has fallen back from. The profiler reads
       these two, by the structure's name. */
    Block *top, *highest;
    /* How much more may be taken from the top before the next merge. */
    size_t allowance;
    Block *waiting[LARGEST_SMALL / ALIGNMENT + 1];
    /* Bin N holds the free blocks of 2^N bytes or more, below 2^(N+1). Bit N says that it has any. */
    uint32_t filled;
    Block *bins[SIZE_BITS];
} __z_heap;

static size_t size_of(const Block *block) { return block->header & ~(size_t)FLAGS; }
static Block *offset(Block *block, size_t bytes) { return (Block *)((char *)block + bytes); }
static void *payload(Block *block) { return (char *)block + HEADER; }
static Block *block_of(void *data) { return (Block *)((char *)data - HEADER); }
static int bin_for(size_t size) { return 31 - __builtin_clzl(size); }

/* Zero if no block can be that large. */
static size_t block_size(size_t request) {
    if (request > SIZE_MAX - 2 * SMALLEST) return 0;
    size_t size = (size_t)((request + HEADER + ALIGNMENT - 1) & -ALIGNMENT);
    return SMALLEST > ALIGNMENT && size < SMALLEST ? SMALLEST : size;
}

static void insert(Block *block, size_t size) {
    int bin = bin_for(size);
    Block *after = offset(block, size);
    block->header = size | FREE;
    ((size_t *)after)[-1] = size;
    after->header |= AFTER_FREE;
    block->previous = NULL;
    if ((block->next = __z_heap.bins[bin])) block->next->previous = block;
    __z_heap.bins[bin] = block;
    __z_heap.filled |= (uint32_t)1 << bin;
}

static void unlink_block(Block *block) {
    if (block->next) block->next->previous = block->previous;
    if (block->previous) {
        block->previous->next = block->next;
    } else {
        int bin = bin_for(size_of(block));
        if (!(__z_heap.bins[bin] = block->next)) __z_heap.filled &= ~((uint32_t)1 << bin);
    }
}

static void release(Block *block) {
    size_t size = size_of(block);
    Block *after = offset(block, size);
    if (block->header & AFTER_FREE) {
        size_t before = ((size_t *)block)[-1];
        block = (Block *)((char *)block - before);
        unlink_block(block);
        size += before;
    }
    if (after == __z_heap.top) {
        if ((uintptr_t)after > (uintptr_t)__z_heap.highest) __z_heap.highest = after;
        __z_heap.top = block;
        __z_heap.allowance += size;
        return;
    }
    if (after->header & FREE) {
        unlink_block(after);
        size += size_of(after);
    }
    insert(block, size);
}

/* Frees the end of a used block, if that is large enough to be one. */
static void shorten(Block *block, size_t size) {
    size_t spare = size_of(block) - size;
    if (spare < SMALLEST) return;
    block->header -= spare;
    offset(block, size)->header = spare;
    release(offset(block, size));
}

static void claim(Block *block) {
    unlink_block(block);
    block->header &= ~(size_t)FREE;
    offset(block, size_of(block))->header &= ~(size_t)AFTER_FREE;
}

static Block *take_from_bins(size_t size, bool last_chance) {
    int bin = bin_for(size), tries = TRIES;
    Block *block = __z_heap.bins[bin];
    while (block && size_of(block) < size) block = last_chance || --tries > 0 ? block->next : NULL;
    if (!block) {
        uint32_t larger = __z_heap.filled & (uint32_t)-2 << bin;
        if (!larger) return NULL;
        block = __z_heap.bins[bin_for(larger & -larger)];
    }
    claim(block);
    shorten(block, size);
    return block;
}

static Block *take_from_top(size_t size) {
    Block *block = __z_heap.top;
    block->header = size;
    __z_heap.top = offset(block, size);
    __z_heap.allowance -= size;
    return block;
}

static void merge_waiting_blocks(void) {
    for (Block **list = __z_heap.waiting; list <= &__z_heap.waiting[LARGEST_SMALL / ALIGNMENT]; list++)
        for (Block *block; (block = *list);) {
            *list = block->next;
            release(block);
        }
}

/* Lets the heap grow by half, and by at least `size`. Tells whether there is that much. */
static bool allow_growth(size_t size) {
    uintptr_t start = (uintptr_t)__heap_start, end = (uintptr_t)__heap_end;
    if (!__z_heap.top) __z_heap.top = (Block *)(__heap_start + (-(start + HEADER) & (ALIGNMENT - 1)));
    size_t used = (size_t)((uintptr_t)__z_heap.top - start), whole = (size_t)(end - start);
    size_t left = whole > used ? whole - used : 0, growth = used / 2 + LEAST_GROWTH;
    if (growth < size) growth = size;
    __z_heap.allowance = growth < left ? growth : left;
    return size <= __z_heap.allowance;
}

static void *out_of_memory(void) {
    errno = ENOMEM;
    return NULL;
}

__attribute__((noinline)) static void *allocate(size_t request) {
    size_t size = block_size(request);
    if (size == 0) return out_of_memory();
    Block *block = __z_heap.filled ? take_from_bins(size, false) : NULL;
    if (!block && size > __z_heap.allowance) {
        if (__z_heap.top) merge_waiting_blocks();
        bool fits = allow_growth(size);
        block = take_from_bins(size, !fits);
        if (!block && !fits) return out_of_memory();
    }
    return payload(block ? block : take_from_top(size));
}

void *malloc(size_t request) {
    LOCK_HEAP;
    if (request > LARGEST_SMALL - HEADER) return allocate(request);
    size_t size = block_size(request);
    Block **list = &__z_heap.waiting[size / ALIGNMENT], *block = *list;
    if (block) *list = block->next;
    else if (!__z_heap.filled && size <= __z_heap.allowance) block = take_from_top(size);
    else return allocate(request);
    return payload(block);
}

void free(void *data) {
    if (!data) return;
    LOCK_HEAP;
    Block *block = block_of(data);
    if (block->header > (LARGEST_SMALL | FLAGS)) {
        release(block);
    } else {
        Block **list = &__z_heap.waiting[block->header / ALIGNMENT];
        block->next = *list;
        *list = block;
    }
}

/* Tries to make a used block hold `size` bytes where it is. */
static bool extend(Block *block, size_t size) {
    size_t missing = size - size_of(block);
    Block *after = offset(block, size_of(block));
    if (after == __z_heap.top) {
        if (missing > __z_heap.allowance && !allow_growth(missing)) return false;
        take_from_top(missing);
    } else {
        if (!(after->header & FREE) || size_of(after) < missing) return false;
        claim(after);
    }
    block->header += size_of(after);
    return true;
}

void *realloc(void *data, size_t request) {
    if (!data) return malloc(request);
    if (request == 0) {
        free(data);
        return NULL;
    }
    Block *block = block_of(data);
    size_t size = block_size(request), had = size_of(block);
    if (size == 0) return out_of_memory();
    if (size <= had && size > had / 2) return data;
    {
        LOCK_HEAP;
        if (size <= had || extend(block, size)) {
            shorten(block, size);
            return data;
        }
    }
    void *moved = malloc(request);
    if (moved) {
        memcpy(moved, data, had - HEADER);
        free(data);
    }
    return moved;
}

void *aligned_alloc(size_t alignment, size_t request) {
    if (alignment == 0 || alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    if (alignment <= ALIGNMENT) return malloc(request);
    size_t size = block_size(request);
    if (size == 0 || size > SIZE_MAX - alignment - SMALLEST) return out_of_memory();
    LOCK_HEAP;
    char *data = allocate(size + alignment + SMALLEST - HEADER);
    if (!data) return NULL;

    /* What comes before the aligned payload becomes a block of its own. */
    size_t gap = (size_t)(SMALLEST + (-((uintptr_t)data + SMALLEST) & (alignment - 1)));
    Block *front = block_of(data), *block = offset(front, gap);
    block->header = size_of(front) - gap;
    front->header -= block->header;
    release(front);
    shorten(block, size);
    return payload(block);
}
