/* Gaussian elimination with pivoting, in double precision: nested loops over a two-dimensional array. */
#include <math.h>
#include "workload.h"

enum { ORDER = 40 };
static double rows[ORDER][ORDER + 1], solution[ORDER];

void solve(int n) {
    for (int k = 0; k < n; k++) {
        int pivot = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(rows[i][k]) > fabs(rows[pivot][k])) pivot = i;
        for (int j = k; j <= n; j++) {
            double held = rows[k][j];
            rows[k][j] = rows[pivot][j];
            rows[pivot][j] = held;
        }
        for (int i = k + 1; i < n; i++) {
            double factor = rows[i][k] / rows[k][k];
            for (int j = k; j <= n; j++) rows[i][j] -= factor * rows[k][j];
        }
    }
    for (int i = n - 1; i >= 0; i--) {
        double rest = rows[i][n];
        for (int j = i + 1; j < n; j++) rest -= rows[i][j] * solution[j];
        solution[i] = rest / rows[i][i];
    }
}

int main(int argc, char **argv) {
    uint32_t sum = 0;
    for (int r = 2 * rounds(argc, argv); r > 0; r--) {
        for (int i = 0; i < ORDER; i++)
            for (int j = 0; j <= ORDER; j++) rows[i][j] = (int8_t)next_random();
        solve(ORDER);
        sum = mix_bytes(sum, solution, sizeof solution);
    }
    return report(sum);
}
