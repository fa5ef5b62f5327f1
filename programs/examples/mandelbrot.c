/* Draws the Mandelbrot set. On `--machine z16`, every float operation is a library call: compare the cycles. */
#include <stdio.h>

enum { COLUMNS = 60, ROWS = 21, PATIENCE = 27 };

static int steps_to_escape(float re, float im) {
    float x = 0, y = 0;
    int steps = 0;
    for (; steps < PATIENCE && x * x + y * y <= 4; steps++) {
        float next_x = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next_x;
    }
    return steps;
}

int main(void) {
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++)
            putchar(" .:-=+*%#@"[steps_to_escape(column / 22.0f - 2.1f, (row - ROWS / 2) / 9.0f) / 3]);
        putchar('\n');
    }
    return 0;
}
