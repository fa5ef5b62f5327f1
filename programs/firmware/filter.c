/* An interrupt-driven audio filter: each frame raises a line, and the core sleeps in between.
 *
 *     zsim run --machine mcu.toml filter.c --in audio=voice.wav --out audio=soft.wav --stats
 *
 * With --set latency.multiply=60 the core is too slow, and the run says which frames it missed. */

#include <zsim.h>

#include "device.h"
#include "lowpass.h"

#define AUDIO_INPUT FIRST_REGISTER(int, __Z_DEVICE_AUDIO)
#define AUDIO_OUTPUT SECOND_REGISTER(int, __Z_DEVICE_AUDIO)

__attribute__((interrupt(__Z_LINE_AUDIO))) void on_frame(void)
{
    AUDIO_OUTPUT = lowpass((int16_t)AUDIO_INPUT);
}

int main(void)
{
    zsim_enable_interrupts();
    for (;;)
        zsim_wait();
}
