/* Frequency-modulated tones under an envelope, and their loudness: most of the work is math.h's. */
#include <math.h>
#include "workload.h"

int main(int argc, char **argv) {
    uint32_t sum = 0;
    for (int r = rounds(argc, argv); r > 0; r--)
        for (int note = 0; note < 12; note++) {
            double step = 2 * M_PI * 440 * pow(2, note / 12.0) / 8000, in_phase = 0, across = 0;
            for (int n = 0; n < 100; n++) {
                float sample = expf(-n / 40.0f) * sinf((float)(step * n) + 0.5f * cosf(n * 0.25f));
                in_phase += sample * cos(step * n);
                across += sample * sin(step * n);
            }
            /* Few digits, so that another library's last bit does not show. */
            sum = mix(sum, (uint32_t)(20 * log10(hypot(in_phase, across))));
            sum = mix(sum, (uint32_t)(10 * (atan2(across, in_phase) + 4)));
        }
    return report(sum);
}
