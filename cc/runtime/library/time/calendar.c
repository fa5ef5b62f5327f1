/* Between seconds since 1970 and dates. Local time is UTC. */
#include <errno.h>
#include <limits.h>
#include <time.h>
#include "time/calendar.h"

#define DAY 86400L
#define DAYS_IN_400_YEARS 146097L

/* Days from 1970-01-01 to the first of a month, which counts from 0. */
static long long days_before(long long year, int month) {
    static const short before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    const long before_1970 = 719527;
    long long last_february = year - (month < 2);
    long long leap_days =
        floor_divide(last_february, 4) - floor_divide(last_february, 100) + floor_divide(last_february, 400);
    return year * 365 + leap_days + before_month[month] - before_1970;
}

static struct tm *break_down(const time_t *time, struct tm *date, const char *zone) {
    long long day = floor_divide(*time, DAY), year = 1971 + floor_divide(day * 400, DAYS_IN_400_YEARS);
    long second = (long)((*time % DAY + DAY) % DAY);
    while (days_before(year, 0) > day) year--;
    if (year - FIRST_YEAR < INT_MIN || year - FIRST_YEAR > INT_MAX) {
        errno = EOVERFLOW;
        return NULL;
    }
    int day_of_year = (int)(day - days_before(year, 0)), month = day_of_year / 31;
    if (month < 11 && days_before(year, month + 1) <= day) month++;
    *date = (struct tm){
        .tm_sec = (int)(second % 60),
        .tm_min = (int)(second / 60 % 60),
        .tm_hour = (int)(second / 3600),
        .tm_mday = (int)(day - days_before(year, month)) + 1,
        .tm_mon = month,
        .tm_year = (int)(year - FIRST_YEAR),
        .tm_wday = (int)(day % 7 + 11) % 7, /* 1970 began on a Thursday */
        .tm_yday = day_of_year,
        .tm_zone = zone,
    };
    return date;
}

time_t __z_seconds_since_1970(const struct tm *date) {
    long long years = floor_divide(date->tm_mon, 12);
    long long day =
        days_before(years + date->tm_year + FIRST_YEAR, (int)(date->tm_mon - years * 12)) + date->tm_mday - 1;
    return ((day * 24 + date->tm_hour) * 60 + date->tm_min) * 60 + date->tm_sec;
}

struct tm *gmtime_r(const time_t *restrict time, struct tm *restrict date) { return break_down(time, date, "GMT"); }

struct tm *localtime_r(const time_t *restrict time, struct tm *restrict date) { return break_down(time, date, "UTC"); }

static struct tm shared_date;

struct tm *gmtime(const time_t *time) { return gmtime_r(time, &shared_date); }

struct tm *localtime(const time_t *time) { return localtime_r(time, &shared_date); }

time_t mktime(struct tm *date) {
    time_t time = __z_seconds_since_1970(date);
    return localtime_r(&time, date) ? time : -1;
}

time_t timegm(struct tm *date) {
    time_t time = __z_seconds_since_1970(date);
    return gmtime_r(&time, date) ? time : -1;
}

void tzset(void) {}
