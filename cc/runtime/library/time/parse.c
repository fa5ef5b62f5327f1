/* Dates from text, as POSIX describes, with GNU's conversions. */
#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include "time/calendar.h"

static const char *skip_spaces(const char *text) {
    while (isspace((unsigned char)*text)) text++;
    return text;
}

/* Each of these gives the rest of the text, or null if it does not match. */

static const char *parse_number(const char *text, int least, int most, int offset, int *field) {
    text = skip_spaces(text);
    if (!isdigit((unsigned char)*text)) return NULL;
    int value = 0;
    /* A field ends where another digit would make it too large, so that fields can run together. */
    for (int places = most; places > 0 && value * 10 <= most && isdigit((unsigned char)*text); places /= 10)
        value = value * 10 + (*text++ - '0');
    if (value < least || value > most) return NULL;
    *field = value + offset;
    return text;
}

static const char *parse_name(const char *text, const char (*names)[10], int count, int *field) {
    for (int i = 0; i < count; i++) {
        size_t length = strlen(names[i]);
        if (length > 3 && strncasecmp(text, names[i], length) != 0) length = 3;
        if (strncasecmp(text, names[i], length) == 0) return *field = i, text + length;
    }
    return NULL;
}

/* Z, +hh, +hhmm or +hh:mm. */
static const char *parse_offset(const char *text, struct tm *date) {
    char sign = *(text = skip_spaces(text));
    if (sign == 'Z') return date->tm_gmtoff = 0, text + 1;
    if (sign != '+' && sign != '-') return NULL;
    int pairs[2] = {0, 0};
    text++;
    for (int i = 0; i < 2; i++) {
        if (i == 1 && text[0] == ':' && isdigit((unsigned char)text[1])) text++;
        if (i == 1 && !isdigit((unsigned char)text[0])) break;
        if (!isdigit((unsigned char)text[0]) || !isdigit((unsigned char)text[1])) return NULL;
        pairs[i] = (text[0] - '0') * 10 + (text[1] - '0');
        text += 2;
    }
    if (pairs[1] >= 60) return NULL;
    date->tm_gmtoff = (sign == '-' ? -60L : 60L) * (pairs[0] * 60 + pairs[1]);
    return text;
}

static const char *parse_seconds(const char *text, struct tm *date) {
    if (!isdigit((unsigned char)*text)) return NULL;
    time_t time = 0;
    for (; isdigit((unsigned char)*text); text++) {
        if (time > LLONG_MAX / 10 - 1) return NULL;
        time = time * 10 + (*text - '0');
    }
    return localtime_r(&time, date) ? text : NULL;
}

/* What has been read, besides what went straight into the date. A number is negative until it is read. */
typedef struct {
    int century, year_in_century, hour_of_twelve, afternoon, week;
    /* Whether `week` counts from the first Monday, and not from the first Sunday. */
    bool weeks_start_on_monday;
    bool has_year, has_month, has_day, has_weekday, has_day_of_year;
} Parts;

static const char *parse_field(const char *text, char letter, struct tm *date, Parts *parts) {
    static const char halves[2][10] = {"AM", "PM"};
    int unused;
    switch (letter) {
    case 'a': case 'A': parts->has_weekday = true; return parse_name(text, __z_day_names, 7, &date->tm_wday);
    case 'b': case 'B': parts->has_month = true; return parse_name(text, __z_month_names, 12, &date->tm_mon);
    case 'C': parts->has_year = true; return parse_number(text, 0, 99, 0, &parts->century);
    case 'd': case 'e': parts->has_day = true; return parse_number(text, 1, 31, 0, &date->tm_mday);
    case 'g': return parse_number(text, 0, 99, 0, &unused);
    case 'G': return parse_number(text, 0, 9999, 0, &unused);
    case 'H': case 'k': parts->hour_of_twelve = -1; return parse_number(text, 0, 23, 0, &date->tm_hour);
    case 'I': case 'l': return parse_number(text, 1, 12, 0, &parts->hour_of_twelve);
    case 'j': parts->has_day_of_year = true; return parse_number(text, 1, 366, -1, &date->tm_yday);
    case 'm': parts->has_month = true; return parse_number(text, 1, 12, -1, &date->tm_mon);
    case 'M': return parse_number(text, 0, 59, 0, &date->tm_min);
    case 'p': return parse_name(text, halves, 2, &parts->afternoon);
    case 's': return parse_seconds(text, date);
    case 'S': return parse_number(text, 0, 61, 0, &date->tm_sec);
    case 'u':
        parts->has_weekday = true;
        if ((text = parse_number(text, 1, 7, 0, &date->tm_wday))) date->tm_wday %= 7;
        return text;
    case 'U': case 'W': parts->weeks_start_on_monday = letter == 'W'; return parse_number(text, 0, 53, 0, &parts->week);
    case 'V': return parse_number(text, 0, 53, 0, &unused);
    case 'w': parts->has_weekday = true; return parse_number(text, 0, 6, 0, &date->tm_wday);
    case 'y': parts->has_year = true; return parse_number(text, 0, 99, 0, &parts->year_in_century);
    case 'Y':
        parts->has_year = true;
        parts->year_in_century = -1;
        return parse_number(text, 0, 9999, -FIRST_YEAR, &date->tm_year);
    case 'z': return parse_offset(text, date);
    case 'Z':
        for (text = skip_spaces(text); *text && !isspace((unsigned char)*text);) text++;
        return text;
    case '%': return *text == '%' ? text + 1 : NULL;
    default: return NULL;
    }
}

static const char *parse(const char *text, const char *format, struct tm *date, Parts *parts) {
    for (; text && *format; format++) {
        if (isspace((unsigned char)*format)) {
            text = skip_spaces(text);
        } else if (*format != '%') {
            text = *text == *format ? text + 1 : NULL;
        } else {
            /* What `strftime` takes before the letter means nothing here. */
            format += 1 + strspn(format + 1, "_-^#0123456789");
            if (*format == 'E' || *format == 'O') format++;
            const char *expansion = __z_time_abbreviation(*format);
            text = expansion ? parse(text, expansion, date, parts) : parse_field(text, *format, date, parts);
            /* The format may have ended early. */
            if (!text) break;
        }
    }
    return text;
}

/* Days since 1970. `day` counts from 1, and may lie outside the month. */
static long long day_number(int year, int month, int day) {
    return __z_seconds_since_1970(&(struct tm){.tm_year = year, .tm_mon = month, .tm_mday = day}) / 86400;
}

static int weekday(long long day) { return (int)(day % 7 + 11) % 7; }

/* Works out the fields that follow from those that were read. */
static void complete(struct tm *date, Parts *parts) {
    if (parts->hour_of_twelve >= 0) date->tm_hour = parts->hour_of_twelve % 12 + 12 * parts->afternoon;
    if (parts->century < 0 && parts->year_in_century >= 0) parts->century = parts->year_in_century < 69 ? 20 : 19;
    if (parts->century >= 0)
        date->tm_year = parts->century * 100 + (parts->year_in_century < 0 ? 0 : parts->year_in_century) - FIRST_YEAR;

    bool has_week = parts->week >= 0 && parts->has_weekday;
    if (!parts->has_year && !parts->has_month && !parts->has_day && !has_week) return;
    long long new_year = day_number(date->tm_year, 0, 1);
    if (has_week && !parts->has_day_of_year) {
        int start = parts->weeks_start_on_monday, first_week = (7 + start - weekday(new_year)) % 7;
        date->tm_yday = first_week + (parts->week - 1) * 7 + (date->tm_wday + 7 - start) % 7;
        parts->has_day_of_year = true;
    }
    if (parts->has_day_of_year && !(parts->has_month && parts->has_day)) {
        int month = 11;
        while (month > 0 && day_number(date->tm_year, month, 1) > new_year + date->tm_yday) month--;
        if (!parts->has_month) date->tm_mon = month;
        if (!parts->has_day) date->tm_mday = (int)(new_year + date->tm_yday - day_number(date->tm_year, month, 0));
    }
    long long day = day_number(date->tm_year, date->tm_mon, date->tm_mday);
    if (!parts->has_weekday) date->tm_wday = weekday(day);
    if (!parts->has_day_of_year) date->tm_yday = (int)(day - new_year);
}

char *strptime(const char *restrict text, const char *restrict format, struct tm *restrict date) {
    Parts parts = {.century = -1, .year_in_century = -1, .hour_of_twelve = -1, .week = -1};
    const char *rest = parse(text, format, date, &parts);
    if (rest) complete(date, &parts);
    return (char *)rest;
}
