/* Dates as text. */
#include <stdio.h>
#include <time.h>
#include "time/calendar.h"

const char __z_day_names[7][10] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
const char __z_month_names[12][10] = {"January", "February", "March",     "April",   "May",      "June",
                                      "July",    "August",   "September", "October", "November", "December"};

const char *__z_time_abbreviation(char letter) {
    switch (letter) {
    case 'c': return "%a %b %e %H:%M:%S %Y";
    case 'D': case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'h': return "%b";
    case 'n': return "\n";
    case 'r': return "%I:%M:%S %p";
    case 'R': return "%H:%M";
    case 't': return "\t";
    case 'T': case 'X': return "%H:%M:%S";
    default: return NULL;
    }
}

/* An ISO 8601 week belongs to the year of its Thursday. */
static int iso_week(const struct tm *date, long long *year) {
    int thursday = date->tm_yday - (date->tm_wday + 6) % 7 + 3;
    if (thursday < 0) thursday += 365 + is_leap(--*year);
    else if (thursday >= 365 + is_leap(*year)) thursday = 0, ++*year;
    return thursday / 7 + 1;
}

static long long in_century(long long year) { return year - 100 * floor_divide(year, 100); }

static const char *name(const char (*names)[10], unsigned count, int index) {
    return (unsigned)index < count ? names[index] : "?";
}

/* Gives the size that the field needs, as `snprintf` does. */
static size_t format_field(char *to, size_t room, char letter, const struct tm *date) {
    long long year = (long long)date->tm_year + FIRST_YEAR, number;
    const char *layout = "%02lld";
    switch (letter) {
    case 'a': return snprintf(to, room, "%.3s", name(__z_day_names, 7, date->tm_wday));
    case 'A': return snprintf(to, room, "%s", name(__z_day_names, 7, date->tm_wday));
    case 'b': return snprintf(to, room, "%.3s", name(__z_month_names, 12, date->tm_mon));
    case 'B': return snprintf(to, room, "%s", name(__z_month_names, 12, date->tm_mon));
    case 'p': return snprintf(to, room, date->tm_hour < 12 ? "AM" : "PM");
    case 'z': return snprintf(to, room, "+0000");
    case 'Z': return snprintf(to, room, "UTC");
    case '%': return snprintf(to, room, "%%");
    case 'C': number = floor_divide(year, 100); break;
    case 'd': number = date->tm_mday; break;
    case 'e': number = date->tm_mday, layout = "%2lld"; break;
    case 'g': iso_week(date, &year), number = in_century(year); break;
    case 'G': iso_week(date, &year), number = year, layout = "%lld"; break;
    case 'H': number = date->tm_hour; break;
    case 'I': number = (date->tm_hour + 11) % 12 + 1; break;
    case 'j': number = date->tm_yday + 1, layout = "%03lld"; break;
    case 'm': number = date->tm_mon + 1; break;
    case 'M': number = date->tm_min; break;
    case 'S': number = date->tm_sec; break;
    case 'u': number = (date->tm_wday + 6) % 7 + 1, layout = "%lld"; break;
    case 'U': number = (date->tm_yday + 7 - date->tm_wday) / 7; break;
    case 'V': number = iso_week(date, &year); break;
    case 'w': number = date->tm_wday, layout = "%lld"; break;
    case 'W': number = (date->tm_yday + 7 - (date->tm_wday + 6) % 7) / 7; break;
    case 'y': number = in_century(year); break;
    case 'Y': number = year, layout = "%lld"; break;
    default: return snprintf(to, room, "%%%c", letter);
    }
    return snprintf(to, room, layout, number);
}

size_t strftime(char *restrict text, size_t size, const char *restrict format, const struct tm *restrict date) {
    size_t length = 0;
    for (; *format && length < size; format++) {
        if (*format != '%' || !format[1]) {
            text[length++] = *format;
            continue;
        }
        /* This locale has no alternative forms. */
        if ((*++format == 'E' || *format == 'O') && format[1]) format++;
        const char *expansion = __z_time_abbreviation(*format);
        size_t room = size - length;
        size_t added = expansion ? strftime(text + length, room, expansion, date)
                                 : format_field(text + length, room, *format, date);
        if (added == 0 || added >= room) return 0;
        length += added;
    }
    if (length >= size) return 0;
    text[length] = '\0';
    return length;
}

char *asctime(const struct tm *date) {
    static char text[40];
    return strftime(text, sizeof text, "%c\n", date) ? text : NULL;
}

char *ctime(const time_t *time) {
    struct tm *date = localtime(time);
    return date ? asctime(date) : NULL;
}
