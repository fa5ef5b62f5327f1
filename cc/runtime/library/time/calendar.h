/* The Gregorian calendar, and its names in the "C" locale. */
#ifndef TIME_CALENDAR_H
#define TIME_CALENDAR_H

#include <stdbool.h>
#include <time.h>

enum { FIRST_YEAR = 1900 };

extern const char __z_day_names[7][10], __z_month_names[12][10];

/* For the conversions that stand for several, such as `%T`: the format that they abbreviate, or else null. */
const char *__z_time_abbreviation(char letter);

/* As `mktime`, without changing the date. */
time_t __z_seconds_since_1970(const struct tm *);

static inline bool is_leap(long long year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

/* Rounds down. The divisor is positive. */
static inline long long floor_divide(long long dividend, long divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

#endif
