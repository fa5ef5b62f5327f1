/* Fills the regions that have `load_from`. It runs first of all, so it uses no variable and calls nothing. */

#ifdef __Z_LOADED_REGIONS

/* The linker aligns each bound to a word. A 24-bit word's accesses would skip one byte in four. */
#if __Z_WORD_BITS == 24
typedef unsigned short Unit;
#else
typedef unsigned Unit;
#endif

#define IN(space) __attribute__((address_space(space)))

#define DECLARE_BOUNDS(number, name, space, source_space)                               \
    extern IN(space) Unit data_start##number[] __asm__("__" name "_data_start");        \
    extern IN(space) Unit data_end##number[] __asm__("__" name "_data_end");            \
    extern IN(source_space) Unit data_load##number[] __asm__("__" name "_data_load");   \
    extern IN(space) Unit bss_start##number[] __asm__("__" name "_bss_start");          \
    extern IN(space) Unit bss_end##number[] __asm__("__" name "_bss_end");

#define UNITS(start, end) ((__SIZE_TYPE__)((__UINTPTR_TYPE__)(end) - (__UINTPTR_TYPE__)(start)) / sizeof(Unit))

/* Zeroed data tends to be the larger, so it is cleared four units at a time. */
#define LOAD(number, name, space, source_space)                                                          \
    {                                                                                                    \
        IN(space) Unit *to = data_start##number;                                                         \
        IN(source_space) Unit *from = data_load##number;                                                 \
        for (unsigned left = UNITS(to, data_end##number); left > 0; left--) *to++ = *from++;             \
                                                                                                         \
        to = bss_start##number;                                                                          \
        unsigned units = UNITS(to, bss_end##number);                                                     \
        for (unsigned left = units / 4; left > 0; left--) *to++ = 0, *to++ = 0, *to++ = 0, *to++ = 0;    \
        for (unsigned left = units % 4; left > 0; left--) *to++ = 0;                                     \
    }

__Z_LOADED_REGIONS(DECLARE_BOUNDS)

void __z_load_regions(void) { __Z_LOADED_REGIONS(LOAD) }

#else

void __z_load_regions(void) {}

#endif
