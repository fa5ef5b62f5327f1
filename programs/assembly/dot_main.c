/* C calls hand-written assembly: zsim run programs/assembly/dot_main.c programs/assembly/dot.s */
#include <stdio.h>

int dot(const int *a, const int *b, int count);

int main(void) {
    int numbers[100];
    for (int i = 0; i < 100; i++) numbers[i] = i + 1;
    printf("The first hundred squares add up to %d.\n", dot(numbers, numbers, 100));
    return 0;
}
