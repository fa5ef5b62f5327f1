/* Only one of the ten calls of use() reaches grow(). */
struct node { struct node *next; int a, b; } pool[4];
volatile int sink;
__attribute__((noinline)) struct node *make(int n, int m) { sink = n + m; return pool + (sink & 3); }
struct node *(*volatile maker)(int, int) = make;
static inline struct node *grow(struct node *from, int n) { struct node *made = maker(n, 7); made->a = n; return made; }
__attribute__((noinline)) int use(struct node *from, int n, int m, int *out) {
    struct node *next = from->next ? from->next : grow(from, n);
    next->b = m + n;
    *out = from->a;
    for (int i = 0; i < n; i++) out[i & 1] += m;
    return next->a + n;
}
int main(void) {
    int out[2] = {0};
    for (int i = 0; i < 10; i++) {
        pool[0].next = i == 4 ? 0 : pool + 1;
        sink = use(pool, i, sink, out);
    }
}
