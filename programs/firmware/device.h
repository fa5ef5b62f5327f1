/* A device's two registers are 4 bytes apart, whatever the size of a word. */

#define FIRST_REGISTER(type, origin) (*(volatile type *)(origin))
#define SECOND_REGISTER(type, origin) (*(volatile type *)((origin) + 4))
