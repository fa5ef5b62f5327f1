#include <ctype.h>
#include <locale.h>
#include "check.h"

enum { SPAN = 64 };
static _Alignas(4) unsigned char block[SPAN];

static void number_the_block(void) {
    for (int i = 0; i < SPAN; i++) block[i] = (unsigned char)(0x71 + i);
}

/* Every alignment of both ends, with and without overlap. */
static void check_blocks(int to, int from, int size) {
    number_the_block();
    CHECK(memmove(block + to, block + from, size) == block + to);
    for (int i = 0; i < SPAN; i++) CHECK(block[i] == 0x71 + (i >= to && i < to + size ? i - to + from : i));
    _Alignas(4) unsigned char copy[SPAN];
    memset(copy, 0xa5, sizeof copy);
    memcpy(copy + from, block + to, size);
    CHECK(copy[from + size] == 0xa5 && (from == 0 || copy[from - 1] == 0xa5) && !memcmp(copy + from, block + to, size));
    copy[from + size] = 0;
    CHECK(strlen((char *)copy + from) == (size_t)size && memcmp(copy + from, block + to, size + 1) < 0);
    number_the_block();
    memset(block + to, 0x180, size);
    for (int i = 0; i < SPAN; i++) CHECK(block[i] == (i >= to && i < to + size ? 0x80 : 0x71 + i));
}

int main(void) {
    for (int to = 0; to < 5; to++)
        for (int from = 0; from < 5; from++)
            for (int size = 0; size < 56; size += 1 + size / 8) check_blocks(to, from, size);

    char text[16] = "xxxxxxxx", *rest;
    const char *word = "abcabd";
    CHECK(strncpy(text, "ab", 4) == text && !memcmp(text, "ab\0\0x", 5));
    SAME(strncat(strcat(text, "c"), "defg", 2), "abcde");
    CHECK(strcmp("a\x80", "a\x7f") > 0 && strncmp("abc", "abd", 2) == 0 && strcasecmp("aB", "Ab") == 0);
    CHECK(strchr(word, 0) == word + 6 && strrchr(word, 'b') == word + 4 && !memchr(word, 'd', 5));
    CHECK(strstr(word, "abd") == word + 3 && !strstr(word, "abdx") && strstr(word, "") == word);
    CHECK(strspn(word, "cba") == 5 && strcspn(word, "dc") == 2 && !strpbrk(word, "xy"));
    SAME(strtok(strcpy(text, ",a,,b,"), ","), "a");
    CHECK(!strcmp(strtok(NULL, ","), "b") && !strtok(NULL, ","));
    SAME(rest = strndup(word, 2), "ab");
    free(rest);
    SAME(strerror(ENOENT), "No such file or directory");

    int letters = 0, marks = 0, spaces = 0, hexadecimal = 0;
    for (int c = EOF; c < 256; c++)
        letters += !!isalpha(c), marks += !!ispunct(c), spaces += !!isspace(c), hexadecimal += !!isxdigit(c);
    CHECK(letters == 52 && marks == 32 && spaces == 6 && hexadecimal == 22 && toupper('q') == 'Q' &&
          tolower('[') == '[');
    CHECK(!strcmp(setlocale(LC_ALL, NULL), "C") && !setlocale(LC_ALL, "xx_YY") && *localeconv()->decimal_point == '.');
    return failures;
}
