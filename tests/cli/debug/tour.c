#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

enum colour { RED, GREEN = 5 };
typedef struct node { int key; struct node *next; unsigned flag : 3; int small : 5; enum colour colour; } Node;
static const char *title = "tour";
static short table[12] = {3, 1, 2};
static jmp_buf out;
long total;

static long long widen(int n, long scale, double ratio)
{
    long long wide = (long long)n * scale * 100000;
    float half = ratio / 2;
    char name[8] = "abc";
    for (int i = 0; i < 3; i++) {
        int steps[i + 1];
        steps[i] = n - i;
        total += steps[i] + name[i] + (int)half;
    }
    return wide;
}

static int depth(Node *node, int n)
{
    int own = node->key - n;
    if (n == 0)
        return widen(-7, 70000, 2.5) < 0;
    return depth(node, n - 1) + own;
}

static int compare(const void *left, const void *right)
{
    return *(const short *)left - *(const short *)right;
}

static void escape(void)
{
    longjmp(out, 1);
}

int main(void)
{
    Node last = {20, NULL, 5, -3, GREEN};
    Node first = {10, &last, 1, 2, RED};
    int sum = depth(&first, 2);
    qsort(table, 3, sizeof *table, compare);
    if (!setjmp(out))
        escape();
    printf("%s %d %d\n", title, sum, getchar());
    return 3;
}
