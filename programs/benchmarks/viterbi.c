/* A Viterbi decoder for the rate 1/2 code of constraint length 7: add, compare and select. */
#include "workload.h"

enum { STATES = 64, BITS = 256, TAIL = 6 };
static uint8_t message[BITS], received[BITS][2], decoded[BITS], sent_for[2 * STATES], decisions[BITS][STATES];

static int parity(unsigned bits) { return bits ? (int)(bits & 1) ^ parity(bits >> 1) : 0; }

void decode(void) {
    uint16_t metrics[2][STATES];
    for (int s = 0; s < STATES; s++) metrics[0][s] = s ? 1000 : 0;
    for (int t = 0; t < BITS; t++) {
        const uint16_t *before = metrics[t & 1];
        uint16_t *after = metrics[~t & 1], cost[4];
        for (int sent = 0; sent < 4; sent++)
            cost[sent] = abs((sent >> 1) * 15 - received[t][0]) + abs((sent & 1) * 15 - received[t][1]);
        for (int s = 0; s < STATES; s++) {
            unsigned low = before[s >> 1] + cost[sent_for[s]],
                     high = before[(s + STATES) >> 1] + cost[sent_for[s + STATES]];
            decisions[t][s] = high < low;
            after[s] = high < low ? high : low;
        }
    }
    for (int t = BITS - 1, s = 0; t >= 0; t--) {
        decoded[t] = s & 1;
        s = (s + decisions[t][s] * STATES) >> 1;
    }
}

int main(int argc, char **argv) {
    uint32_t sum = 0;
    for (unsigned s = 0; s < 2 * STATES; s++) sent_for[s] = parity(s & 0155) << 1 | parity(s & 0117);
    for (int r = 2 * rounds(argc, argv); r > 0; r--) {
        for (int t = 0, s = 0; t < BITS; t++) {
            message[t] = t < BITS - TAIL && next_random() & 256;
            s = (s << 1 | message[t]) % (2 * STATES);
            for (int k = 0; k < 2; k++) received[t][k] = (sent_for[s] >> (1 - k) & 1) * 7 + next_random() % 9;
        }
        decode();
        for (int t = 0; t < BITS; t++) sum = mix(sum, decoded[t] + 2 * (decoded[t] != message[t]));
    }
    return report(sum);
}
