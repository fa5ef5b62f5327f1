/* Every variable has a value before the first probe() that can see it. */
volatile int sink, input = 3;
__attribute__((noinline)) void probe(void) { sink++; }

struct pair { int low; long high; };

static int scale(int value, int by)
{
    int product = value * by;
    probe();
    product += 11;
    return product;
}

__attribute__((noinline)) long long gather(int count, long seed, float gain)
{
    long long sum = -seed;
    unsigned char byte = 250;
    struct pair pair = {count, seed};
    int unused = count * 9;
    for (int i = 0; i < count; i++) {
        int old = pair.low;
        byte += 3;
        pair.low = scale(i, old) % 100;
        pair.high ^= (long)old << 20;
        if (i & 1)
            gain *= 2;
        else
            unused = i;
        sum = sum * 1000 + pair.high + byte;
        probe();
    }
    seed = 5;
    probe();
    return sum + (long)gain + seed;
}

int main(void)
{
    int first = input, second = first + 40;
    int cells[3] = {1, 2, 3};
    long long result = 0;
    probe();
    cells[first - 2] = 8;
    result = gather(first + 2, 100000, 1.5f);
    second = scale(second, cells[first - 1]);
    cells[0] = 9;
    probe();
    first = result > 0;
    probe();
    return first + second + cells[1];
}
