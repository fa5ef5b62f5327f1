/* Encodes and decodes sound with Opus in each of its modes, and prints checksums of the packets and of the sound.
   Usage: opus FRAMES */
#include "opus.h"
#include "workload.h"

enum { MOST_SAMPLES = 2 * 960, MOST_BYTES = 1500, FRAMES_A_SECOND = 50 };

static const struct mode {
    const char *name;
    int rate, channels, application, bit_rate, signal;
} modes[] = {
    {"speech", 16000, 1, OPUS_APPLICATION_VOIP, 20000, OPUS_SIGNAL_VOICE},
    {"hybrid", 48000, 1, OPUS_APPLICATION_VOIP, 32000, OPUS_SIGNAL_VOICE},
    {"music", 48000, 2, OPUS_APPLICATION_AUDIO, 96000, OPUS_SIGNAL_MUSIC},
};

/* A sawtooth that glides in pitch, through a low-pass filter, with some noise. */
static opus_int16 next_sample(void) {
    static uint32_t phase, time;
    static int32_t level;
    phase += 20000000 + (time++ & 0x3fff) * 1000;
    level += ((int32_t)(phase >> 17) - 16384 - level) / 4;
    return (opus_int16)(level + (int32_t)(next_random() & 1023));
}

static int run(const struct mode *mode, int frames) {
    static opus_int16 sound[MOST_SAMPLES];
    static unsigned char packet[MOST_BYTES];
    int error, samples = mode->rate / FRAMES_A_SECOND;
    OpusEncoder *encoder = opus_encoder_create(mode->rate, mode->channels, mode->application, &error);
    OpusDecoder *decoder = opus_decoder_create(mode->rate, mode->channels, &error);
    if (!encoder || !decoder) return 1;
    opus_encoder_ctl(encoder, OPUS_SET_BITRATE(mode->bit_rate));
    opus_encoder_ctl(encoder, OPUS_SET_SIGNAL(mode->signal));

    uint32_t packets = 0, decoded = 0;
    for (int frame = 0; frame < frames; frame++) {
        for (int i = 0; i < samples * mode->channels; i++) sound[i] = next_sample();
        int bytes = opus_encode(encoder, sound, samples, packet, MOST_BYTES);
        if (bytes < 0) return 1;
        packets = mix_bytes(packets, packet, bytes);

        /* Every eighth packet is lost, and so must be concealed. */
        const unsigned char *received = frame % 8 == 7 ? NULL : packet;
        if (opus_decode(decoder, received, bytes, sound, samples, 0) != samples) return 1;
        decoded = mix_bytes(decoded, sound, samples * mode->channels * sizeof *sound);
    }
    printf("%s %08lx %08lx\n", mode->name, (unsigned long)packets, (unsigned long)decoded);
    opus_encoder_destroy(encoder);
    opus_decoder_destroy(decoder);
    return 0;
}

int main(int argc, char **argv) {
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (run(&modes[i], rounds(argc, argv))) return 1;
    return 0;
}
