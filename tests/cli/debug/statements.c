/* Each function has a shape that the optimiser rearranges. Every variable has a value once a statement can see it. */
volatile int port, input = 5;
int samples[12] = {3, -1, 4, 1, -5, 9, 2, -6, 5, 3, 5, 8};
short scaled[12];

#define OPAQUE __attribute__((noinline))

OPAQUE void unrolled(int seed)
{
    for (int i = 0; i < 6; i++) {
        seed = seed * 3 + i;
        port = seed;
    }
}

OPAQUE int folded(void)
{
    int total = 0;
    for (int i = 1; i < 5; i++)
        total += i * i;
    return total;
}

OPAQUE void reduced(short *to, const int *from, int count, int gain)
{
    for (int i = 0; i < count; i++) {
        int product = from[i] * gain;
        to[i] = product >> 1;
    }
}

static inline int clamp(int value, int limit)
{
    if (value > limit)
        value = limit;
    else if (value < -limit)
        value = -limit;
    return value;
}

OPAQUE int inlined(int count)
{
    int sum = 0;
    for (int i = 0; i < count; i++) {
        int own = clamp(samples[i], 4);
        sum += own;
    }
    return clamp(sum, 100) + clamp(count, 2);
}

OPAQUE int skipping(int count)
{
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (samples[i] < 0)
            continue;
        if (samples[i] == 2)
            break;
        if (i > 0 && samples[i] > 3)
            port = i;
        kept++;
    }
    return kept;
}

OPAQUE void report(int code)
{
    port = code;
}

OPAQUE void merged(int kind)
{
    switch (kind) {
    case 0:
        report(7);
        break;
    case 1:
        port = 1;
        report(7);
        break;
    case 2:
        report(7);
        break;
    case 3:
    case 5:
        report(kind);
        break;
    case 4:
        port = 4;
        break;
    }
    port = 0;
}

OPAQUE int tabulated(int kind)
{
    switch (kind) {
    case 0:
        return 11;
    case 1:
        return 23;
    case 2:
        return 5;
    case 3:
        return 71;
    case 4:
        return 2;
    }
    return -1;
}

OPAQUE unsigned divisor(unsigned a, unsigned b)
{
    if (b == 0)
        return a;
    return divisor(b, a % b);
}

OPAQUE long long wide(long long seed, float gain)
{
    long long sum = seed;
    for (int row = 0; row < 2; row++) {
        for (int column = 2; column >= 0; column--) {
            unsigned char byte = samples[row * 3 + column] * 70;
            sum = sum * 1000 + byte;
            gain *= 2;
        }
    }
    return sum + (int)gain;
}

int main(void)
{
    int five = input;
    unrolled(five);
    port = folded();
    reduced(scaled, samples, five + 6, five);
    port = inlined(five + 4);
    port = skipping(five + 7);
    for (int kind = 0; kind <= five + 1; kind++) {
        merged(kind);
        port = tabulated(kind);
    }
    port = divisor(five * 21, 91);
    port = wide(five, 1.5f);
    return 0;
}
