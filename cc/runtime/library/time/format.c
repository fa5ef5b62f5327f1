/* Dates as text. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include "stdio/conversion.h"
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

/* %[flags][width]letter, with GNU's flags. */
typedef struct {
    char padding; /* '0', '_' for spaces, '-' for none, or 0 for the conversion's own */
    bool upper_case, opposite_case;
    int width;
    char letter;
} Field;

/* Gives the place of the letter. */
static const char *parse_field(const char *at, Field *field) {
    *field = (Field){0};
    for (; *at && strchr("0_-^#", *at); at++) {
        if (*at == '^') field->upper_case = true;
        else if (*at == '#') field->opposite_case = true;
        else field->padding = *at;
    }
    field->width = parse_number(&at);
    /* This locale has no alternative forms. */
    if (*at == 'E' || *at == 'O') at++;
    field->letter = *at;
    return at;
}

/* Each `format_` function gives the size that its text needs, as `snprintf` does, or -1 for a letter that is not
   its own. */

static int format_number(char *to, size_t room, const Field *field, const struct tm *date) {
    long long year = (long long)date->tm_year + FIRST_YEAR, number;
    int digits = 2;
    char padding = '0';
    switch (field->letter) {
    case 'C': number = floor_divide(year, 100); break;
    case 'd': number = date->tm_mday; break;
    case 'e': number = date->tm_mday, padding = '_'; break;
    case 'g': iso_week(date, &year), number = in_century(year); break;
    case 'G': iso_week(date, &year), number = year, digits = 1; break;
    case 'H': number = date->tm_hour; break;
    case 'I': number = (date->tm_hour + 11) % 12 + 1; break;
    case 'j': number = date->tm_yday + 1, digits = 3; break;
    case 'k': number = date->tm_hour, padding = '_'; break;
    case 'l': number = (date->tm_hour + 11) % 12 + 1, padding = '_'; break;
    case 'm': number = date->tm_mon + 1; break;
    case 'M': number = date->tm_min; break;
    case 's': number = __z_seconds_since_1970(date), digits = 1, padding = '_'; break;
    case 'S': number = date->tm_sec; break;
    case 'u': number = (date->tm_wday + 6) % 7 + 1, digits = 1; break;
    case 'U': number = (date->tm_yday + 7 - date->tm_wday) / 7; break;
    case 'V': number = iso_week(date, &year); break;
    case 'w': number = date->tm_wday, digits = 1; break;
    case 'W': number = (date->tm_yday + 7 - (date->tm_wday + 6) % 7) / 7; break;
    case 'y': number = in_century(year); break;
    case 'Y': number = year, digits = 1; break;
    default: return -1;
    }
    if (field->padding) padding = field->padding;
    if (field->width > digits || padding == '-') digits = field->width;
    return snprintf(to, room, padding == '0' ? "%0*lld" : "%*lld", digits, number);
}

static int format_word(char *to, size_t room, char letter, const struct tm *date) {
    switch (letter) {
    case 'a': return snprintf(to, room, "%.3s", name(__z_day_names, 7, date->tm_wday));
    case 'A': return snprintf(to, room, "%s", name(__z_day_names, 7, date->tm_wday));
    case 'b': return snprintf(to, room, "%.3s", name(__z_month_names, 12, date->tm_mon));
    case 'B': return snprintf(to, room, "%s", name(__z_month_names, 12, date->tm_mon));
    case 'p': case 'P': return snprintf(to, room, date->tm_hour < 12 ? "AM" : "PM");
    case 'z': {
        if (date->tm_isdst < 0) return 0;
        long minutes = (date->tm_gmtoff < 0 ? -date->tm_gmtoff : date->tm_gmtoff) / 60;
        return snprintf(to, room, "%c%02ld%02ld", date->tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
    }
    case 'Z':
        if (date->tm_zone && *date->tm_zone) return snprintf(to, room, "%s", date->tm_zone);
        return date->tm_isdst < 0 ? 0 : snprintf(to, room, "UTC");
    case '%': return snprintf(to, room, "%%");
    default: return -1;
    }
}

/* Gives text that is in place its case, and pads it on the left. */
static size_t lay_out(char *text, size_t size, size_t room, const Field *field) {
    size_t width = (unsigned)field->width;
    if (size >= room || width >= room) return room;
    char letter = field->letter;
    bool lower = letter == 'P' || (field->opposite_case && (letter == 'p' || letter == 'Z'));
    bool upper = field->upper_case || (field->opposite_case && strchr("aAbBh", letter));
    for (size_t i = 0; i < size && (lower || upper); i++)
        text[i] = (char)(lower ? tolower((unsigned char)text[i]) : toupper((unsigned char)text[i]));
    if (size >= width) return size;
    memmove(text + (width - size), text, size);
    memset(text, field->padding == '0' ? '0' : ' ', width - size);
    return width;
}

size_t strftime(char *restrict text, size_t size, const char *restrict format, const struct tm *restrict date) {
    size_t length = 0;
    while (*format && length < size) {
        if (*format != '%') {
            text[length++] = *format++;
            continue;
        }
        Field field;
        const char *start = format, *letter = parse_field(format + 1, &field);
        format = *letter ? letter + 1 : letter;

        const char *expansion = __z_time_abbreviation(field.letter);
        char *to = text + length;
        size_t room = size - length;
        int added = expansion ? (int)strftime(to, room, expansion, date) : format_number(to, room, &field, date);
        if (expansion && added == 0) return 0;
        if (added < 0) added = format_word(to, room, field.letter, date);
        /* What is not a conversion shows as it was written. */
        if (added < 0) added = snprintf(to, room, "%.*s", (int)(format - start), start);
        if ((unsigned)added >= room) return 0;
        length += lay_out(to, (size_t)added, room, &field);
    }
    if (length >= size) return 0;
    text[length] = '\0';
    return length;
}

char *asctime(const struct tm *date) {
    /* Room for every field at its longest. */
    static char text[72];
    const char *day = (unsigned)date->tm_wday < 7 ? __z_day_names[date->tm_wday] : "???";
    const char *month = (unsigned)date->tm_mon < 12 ? __z_month_names[date->tm_mon] : "???";
    snprintf(text, sizeof text, "%.3s %.3s%3d %.2d:%.2d:%.2d %lld\n", day, month, date->tm_mday, date->tm_hour,
             date->tm_min, date->tm_sec, (long long)date->tm_year + FIRST_YEAR);
    return text;
}

char *ctime(const time_t *time) {
    struct tm *date = localtime(time);
    return date ? asctime(date) : NULL;
}
