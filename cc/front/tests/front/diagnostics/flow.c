_Noreturn void stop(void);
void fill(int *);

int falls(int x) {
    if (x) return 1;
} // warning: control can reach the end of non-void function 'falls'
int stops(int x) { if (x) return 1; stop(); }
int spins(int x) { while (1) if (x) return 1; }
int main(void) {}

int never(void) {
    int value;
    return value; // warning: variable 'value' is uninitialized
}
int sometimes(int x) {
    int value;
    if (x) value = 1;
    return value; // warning: variable 'value' may be uninitialized
}
int accumulates(int count) {
    int total;
    while (count--) total += count; // warning: variable 'total' is uninitialized
    return total;
}
int correlated(int x) {
    int value, filled;
    fill(&filled);
    if (x) value = 1;
    return x ? value : filled;
}
static int unused(int x) { // warning: unused function 'unused'
    if (x) return 1;
} // warning: control can reach the end
