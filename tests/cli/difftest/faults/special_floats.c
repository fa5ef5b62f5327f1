/* NaNs, minimum, maximum and rounding ties. The expected bits follow from IEEE 754 and docs/machine.md. */
typedef unsigned long u32;
typedef unsigned long long u64;
float fminf(float, float), fmaxf(float, float);
double fmin(double, double), fmax(double, double);

/* Volatile, so that the machine computes each result and the optimiser does not. */
APART float f(u32 bits) { volatile union { u32 bits; float value; } u = {bits}; return u.value; }
APART double d(u64 bits) { volatile union { u64 bits; double value; } u = {bits}; return u.value; }
APART u32 of_f(float value) { union { float value; u32 bits; } u = {value}; return u.bits; }
APART u64 of_d(double value) { union { double value; u64 bits; } u = {value}; return u.bits; }
volatile long whole = 16777217;
volatile long long wide = 9007199254740993;

enum { NEGATIVE = 31 };
#define ONE 0x3f800000
#define NAN_F 0x7fc00000
#define NAN_D 0x7ff8000000000000
#define ODD_NAN_F 0xffa00001
#define ODD_NAN_D 0xfff4000000000001
#define MINUS_ZERO (1UL << NEGATIVE)

int main(void) {
    /* Arithmetic gives the one canonical NaN. Moves and sign changes keep every bit. */
    CHECK(of_f(f(0) / f(0)) == NAN_F && of_f(f(0x7f800000) - f(0x7f800000)) == NAN_F);
    CHECK(of_f(f(ODD_NAN_F) + f(ONE)) == NAN_F && of_f(f(0) * f(0xff800000)) == NAN_F);
    CHECK(of_d(d(ODD_NAN_D) * d(1)) == NAN_D && of_d(f(ODD_NAN_F)) == NAN_D && of_f(d(ODD_NAN_D)) == NAN_F);
    CHECK(of_f(f(ODD_NAN_F)) == ODD_NAN_F && of_f(-f(ODD_NAN_F)) == 0x7fa00001);
    CHECK(of_d(__builtin_fabs(d(ODD_NAN_D))) == 0x7ff4000000000001);
    float nan = f(NAN_F), one = f(ONE);
    CHECK(!(nan < one) && !(nan <= one) && !(nan > one) && !(nan >= one) && !(nan == nan) && nan != nan);

    /* Minimum and maximum ignore one NaN, and put -0 below +0. */
    CHECK(of_f(fminf(f(ODD_NAN_F), one)) == ONE && of_f(fmaxf(one, f(ODD_NAN_F))) == ONE);
    CHECK(of_f(fminf(f(ODD_NAN_F), f(ODD_NAN_F))) == NAN_F && of_d(fmax(d(ODD_NAN_D), d(ODD_NAN_D))) == NAN_D);
    CHECK(of_f(fminf(f(0), f(MINUS_ZERO))) == MINUS_ZERO && of_f(fminf(f(MINUS_ZERO), f(0))) == MINUS_ZERO);
    CHECK(of_f(fmaxf(f(0), f(MINUS_ZERO))) == 0 && of_d(fmax(d(1ULL << 63), d(0))) == 0);
    CHECK(of_d(fmin(d(0), d(1ULL << 63))) == 1ULL << 63);

    /* Ties go to the even neighbour. 0x33800000 is 2^-24, half a unit in the last place of 1. */
    CHECK(of_f(one + f(0x33800000)) == ONE && of_f(f(ONE + 1) + f(0x33800000)) == ONE + 2);
    CHECK(of_f(one + f(0x33800001)) == ONE + 1);
    CHECK(of_d(d(0x3ff0000000000000) + d(0x3ca0000000000000)) == 0x3ff0000000000000);
    CHECK(of_d(d(0x3ff0000000000001) + d(0x3ca0000000000000)) == 0x3ff0000000000002);
    CHECK(of_f(d(0x3ff0000010000000)) == ONE && of_f(d(0x3ff0000030000000)) == ONE + 2);
    CHECK(of_f(f(1) * 0.5f) == 0 && of_f(f(3) * 0.5f) == 2 && of_f(f(0x7f7fffff) + f(0x73000000)) == 0x7f800000);
    CHECK(of_f(whole) == 0x4b800000 && of_f(whole + 2) == 0x4b800002);
    CHECK(of_d(wide) == 0x4340000000000000 && of_d(wide + 2) == 0x4340000000000002);

    /* Multiply-add rounds twice: (1 + 2^-12)^2 rounds to 1 + 2^-11, and loses the 2^-24 that fusing would keep. */
    CHECK(of_f(f(0x3f800800) * f(0x3f800800) + f(0xbf801000)) == 0);
    return 0;
}
