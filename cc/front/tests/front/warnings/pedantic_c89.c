/* -std=gnu89 -Wpedantic */
long long wide; /* -Wlong-long */
_Bool truth; /* -Wpedantic */
enum { LAST, }; /* -Wpedantic */
struct packet { int size; char data[]; }; /* -Wpedantic */
int named[2] = { [1] = 1 }; /* -Wpedantic */
#define LOG(...) 0 /* -Wvariadic-macros */

int mixed(int n) {
    int sized[n]; /* -Wvla */
    n++;
    int late = (int){ 1 }; /* -Wdeclaration-after-statement -Wpedantic */
    return late + sizeof sized;
}
