#include "check.h"

struct point { int x, y; };
struct shape { char name[4]; struct point corners[2]; union { long number; char letter; }; const char *note; };
struct tail { short count; short items[]; };

static int numbers[] = {[4] = 4, 5, [1 ... 2] = 7};
static int *const third = &numbers[2], *past = numbers + sizeof numbers / sizeof *numbers;
static struct shape fixed = {"abcd", 1, 2, 3, 4, .letter = 'x', "note" + 2};
static struct shape replaced = {.corners = {{1, 2}, {3, 4}}, .corners[1] = {.y = 9}, .number = -1, .letter = 1};
static struct tail tail = {3, {7, 8, 9}};
static struct point *literal = &(struct point){.y = 2};
static int grid[2][3] = {[0 ... 1] = {[1 ... 2] = 6}, [1][2] = 1};
static const int five = 5;
static const struct { int low : 3, high : 4; } bits = {1, -2};
static int copied = five * -bits.high;

static int calls;
static int next(void) { return ++calls; }

int main(void) {
    CHECK(past - numbers == 6 && *third == 7 && numbers[3] == 0 && numbers[5] == 5);
    CHECK(fixed.name[3] == 'd' && fixed.corners[1].y == 4 && fixed.letter == 'x' && !strcmp(fixed.note, "te"));
    CHECK(replaced.corners[0].y == 2 && replaced.corners[1].x == 0 && replaced.corners[1].y == 9 && replaced.letter == 1);
    CHECK(tail.items[2] == 9 && literal->x == 0 && literal->y == 2 && copied == 10);
    CHECK(grid[0][0] == 0 && grid[0][2] == 6 && grid[1][1] == 6 && grid[1][2] == 1);

    struct point origin = {next(), 20};
    struct shape local = {{"ab"}, {origin, [1].y = 3}, .note = "n"};
    CHECK(local.name[3] == 0 && local.corners[0].y == 20 && local.corners[1].x == 0 && local.number == 0);
    int many[20] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, next(), 16};
    CHECK(many[13] == 14 && many[14] == 2 && many[15] == 16 && many[19] == 0);
    static short grid[][3] = {1, 0x20, 010, 4, -5, 6u, 7, [3][1] = 8, 9, 10,}, rows[2][3] = {[0 ... 1] = {1, 2, 3,}};
    CHECK(sizeof grid == 15 * sizeof(short) && grid[0][1] == 32 && grid[0][2] == 8 && grid[1][1] == -5);
    CHECK(grid[2][0] == 7 && grid[2][1] == 0 && grid[3][2] == 9 && grid[4][0] == 10 && rows[0][2] == 3 && rows[1][1] == 2);
    static _Bool flags[] = {0, 1, 2, 256,};
    CHECK(sizeof flags == 4 && flags[2] == 1 && flags[3] == 1);
    int same[4] = {[0 ... 3] = next()};
    CHECK(same[0] == 3 && same[3] == 3 && calls == 3);
    for (int round = 0; round < 2; round++) {
        int *fresh = (int[3]){round};
        CHECK(fresh[0] == round && fresh[2]++ == 0);
    }
}
