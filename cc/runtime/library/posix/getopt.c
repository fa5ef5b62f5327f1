/* Command-line options. They end at the first operand, as POSIX says. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

char *optarg;
int optind = 1, opterr = 1, optopt;

static int complain(const char *program, const char *options, const char *problem) {
    if (opterr && *options != ':') fprintf(stderr, "%s: %s -- '%c'\n", program, problem, optopt);
    return '?';
}

int getopt(int count, char *const arguments[], const char *options) {
    static char *rest; /* of a group such as -abc */
    optarg = NULL;
    /* GNU's way to ask for POSIX's order. */
    if (*options == '+') options++;
    if (optind == 0) optind = 1, rest = NULL;
    if (!rest) {
        if (optind >= count || arguments[optind][0] != '-' || !arguments[optind][1]) return -1;
        if (strcmp(arguments[optind], "--") == 0) return optind++, -1;
        rest = arguments[optind] + 1;
    }
    optopt = (unsigned char)*rest++;
    const char *known = optopt == ':' || optopt == ';' ? NULL : strchr(options, optopt);
    int takes_value = known && known[1] == ':';
    if (takes_value && *rest) optarg = rest;
    if (takes_value || !*rest) optind++, rest = NULL;
    if (!known) return complain(arguments[0], options, "invalid option");
    /* After two colons, the value is optional, and counts only in the option's own word. */
    if (!takes_value || optarg || known[2] == ':') return optopt;
    if (optind < count) return optarg = arguments[optind++], optopt;
    return *options == ':' ? ':' : complain(arguments[0], options, "option requires an argument");
}
