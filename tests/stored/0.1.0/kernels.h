/* Between them, these pass and return each kind of value, so a change of calling convention shows. */
struct point {
    short x, y;
    long weight;
};

long dot(const short *a, const short *b, int count);
int distance(int a, int b);
struct point moved(struct point from, int by);
long long widened(long long sum, long value);
long sum_of(int count, ...);
long apply(long (*function)(long), long value);
int price(int kind);
float halved(float value);
long spread(int a, int b, int c, int d, int e, int f, const short *g, const short *h, long i);
