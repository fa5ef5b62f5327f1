/* Classes and cases of wide characters: those of ASCII, and none beyond it. */
#include <ctype.h>
#include <string.h>
#include <wctype.h>

#define EACH_CLASS(apply) \
    apply(alnum) apply(alpha) apply(blank) apply(cntrl) apply(digit) apply(graph) \
    apply(lower) apply(print) apply(punct) apply(space) apply(upper) apply(xdigit)

#define DEFINE(name) \
    int isw##name(wint_t character) { return character < 128 && is##name((int)character); }
EACH_CLASS(DEFINE)

#define ENTRY(name) {#name, isw##name},
static const struct {
    char name[8];
    int (*holds)(wint_t);
} classes[] = {EACH_CLASS(ENTRY)};

wctype_t wctype(const char *name) {
    int number = sizeof classes / sizeof *classes;
    while (number > 0 && strcmp(classes[number - 1].name, name) != 0) number--;
    return number;
}

int iswctype(wint_t character, wctype_t number) { return number > 0 && classes[number - 1].holds(character); }

wint_t towlower(wint_t character) { return character < 128 ? (wint_t)tolower((int)character) : character; }

wint_t towupper(wint_t character) { return character < 128 ? (wint_t)toupper((int)character) : character; }

enum { UNKNOWN, TO_LOWER, TO_UPPER };

wctrans_t wctrans(const char *name) {
    return strcmp(name, "tolower") == 0 ? TO_LOWER : strcmp(name, "toupper") == 0 ? TO_UPPER : UNKNOWN;
}

wint_t towctrans(wint_t character, wctrans_t change) {
    return change == TO_LOWER ? towlower(character) : change == TO_UPPER ? towupper(character) : character;
}
