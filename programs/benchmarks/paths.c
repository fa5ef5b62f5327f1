/* Dijkstra's shortest paths across a weighted grid, with a binary heap: indexed loads and unforeseeable branches. */
#include "workload.h"

enum { SIDE = 48, CELLS = SIDE * SIDE, FAR = 30000 };
typedef struct { int16_t distance, cell; } Visit;
static uint8_t toll[CELLS];
static int16_t distances[CELLS];
static Visit heap[CELLS];
static int waiting;

static void push(Visit visit) {
    int at = waiting++;
    for (; at > 0 && heap[(at - 1) / 2].distance > visit.distance; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = visit;
}

static Visit pop(void) {
    Visit nearest = heap[0], last = heap[--waiting];
    int at = 0;
    for (int child; (child = 2 * at + 1) < waiting; at = child) {
        if (child + 1 < waiting && heap[child + 1].distance < heap[child].distance) child++;
        if (heap[child].distance >= last.distance) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return nearest;
}

void explore(int start) {
    static const signed char steps[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    for (int cell = 0; cell < CELLS; cell++) distances[cell] = FAR;
    push((Visit){distances[start] = 0, start});
    while (waiting > 0) {
        Visit here = pop();
        for (int k = 0; k < 4; k++) {
            int x = here.cell % SIDE + steps[k][0], y = here.cell / SIDE + steps[k][1], cell = y * SIDE + x;
            if (x < 0 || x >= SIDE || y < 0 || y >= SIDE || here.distance + toll[cell] >= distances[cell]) continue;
            push((Visit){distances[cell] = here.distance + toll[cell], cell});
        }
    }
}

int main(int argc, char **argv) {
    uint32_t sum = 0;
    for (int cell = 0; cell < CELLS; cell++) toll[cell] = 1 + next_random() % 50;
    for (int r = rounds(argc, argv); r > 0; r--) {
        explore(next_random() % CELLS);
        sum = mix_bytes(sum, distances, sizeof distances);
    }
    return report(sum);
}
