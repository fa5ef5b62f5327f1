/* The Gregorian calendar, and its names in the "C" locale. */
#ifndef TIME_CALENDAR_H
#define TIME_CALENDAR_H

#include <stdbool.h>

enum { FIRST_YEAR = 1900 };

extern const char __z_day_names[7][10], __z_month_names[12][10];

/* For the conversions that stand for several, such as `%T`: the format that they abbreviate, or else null. */
const char *__z_time_abbreviation(char letter);

static inline bool is_leap(long long year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

/* Rounds down. The divisor is positive. */
static inline long long floor_divide(long long dividend, long divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

#endif
