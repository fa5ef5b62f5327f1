/* Dates from text, as POSIX describes. */
#include <ctype.h>
#include <string.h>
#include <time.h>
#include "time/calendar.h"

/* Each of these gives the rest of the text, or null if it does not match. */

static const char *parse_number(const char *text, int least, int most, int offset, int *field) {
    while (isspace((unsigned char)*text)) text++;
    if (!isdigit((unsigned char)*text)) return NULL;
    int value = 0;
    for (int places = most; places > 0 && isdigit((unsigned char)*text); places /= 10)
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

typedef struct {
    int century, year_in_century, hour_of_twelve, afternoon, week;
} Parts;

static const char *parse_field(const char *text, char letter, struct tm *date, Parts *parts) {
    static const char halves[2][10] = {"AM", "PM"};
    switch (letter) {
    case 'a': case 'A': return parse_name(text, __z_day_names, 7, &date->tm_wday);
    case 'b': case 'B': return parse_name(text, __z_month_names, 12, &date->tm_mon);
    case 'C': return parse_number(text, 0, 99, 0, &parts->century);
    case 'd': case 'e': return parse_number(text, 1, 31, 0, &date->tm_mday);
    case 'H': return parse_number(text, 0, 23, 0, &date->tm_hour);
    case 'I': return parse_number(text, 1, 12, 0, &parts->hour_of_twelve);
    case 'j': return parse_number(text, 1, 366, -1, &date->tm_yday);
    case 'm': return parse_number(text, 1, 12, -1, &date->tm_mon);
    case 'M': return parse_number(text, 0, 59, 0, &date->tm_min);
    case 'p': return parse_name(text, halves, 2, &parts->afternoon);
    case 'S': return parse_number(text, 0, 60, 0, &date->tm_sec);
    case 'U': case 'W': return parse_number(text, 0, 53, 0, &parts->week);
    case 'w': return parse_number(text, 0, 6, 0, &date->tm_wday);
    case 'y': return parse_number(text, 0, 99, 0, &parts->year_in_century);
    case 'Y': return parse_number(text, 0, 9999, -FIRST_YEAR, &date->tm_year);
    case '%': return *text == '%' ? text + 1 : NULL;
    default: return NULL;
    }
}

char *strptime(const char *restrict text, const char *restrict format, struct tm *restrict date) {
    Parts parts = {.century = -1, .year_in_century = -1};
    for (; text && *format; format++) {
        if (isspace((unsigned char)*format)) {
            while (isspace((unsigned char)*text)) text++;
        } else if (*format != '%') {
            text = *text == *format ? text + 1 : NULL;
        } else {
            if (*++format == 'E' || *format == 'O') format++;
            const char *expansion = __z_time_abbreviation(*format);
            text = expansion ? strptime(text, expansion, date) : parse_field(text, *format, date, &parts);
        }
    }
    if (parts.hour_of_twelve) date->tm_hour = parts.hour_of_twelve % 12 + 12 * parts.afternoon;
    if (parts.century < 0 && parts.year_in_century >= 0) parts.century = parts.year_in_century < 69 ? 20 : 19;
    if (parts.century >= 0)
        date->tm_year = parts.century * 100 + (parts.year_in_century < 0 ? 0 : parts.year_in_century) - FIRST_YEAR;
    return (char *)text;
}
