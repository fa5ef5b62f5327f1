/* Every compound assignment, on fields that lie within a byte, cross bytes, and cross a 16- or 24-bit word. */
volatile long operand = 3;

#define APPLY(statement, result) \
    s->field = start; \
    CHECK((statement) == wrap(result) && s->field == wrap(result) && s->before == before && s->after == after);

#define FIELD(name, type, offset, width, is_signed) \
    struct name { type before : offset, field : width, after : 3; } name; \
    APART static long wrap_##name(long value) { \
        value &= (1L << width) - 1; \
        return is_signed && value >> (width - 1) ? value - (1L << width) : value; \
    } \
    APART void test_##name(struct name *s, long start, int neighbours) { \
        long (*const wrap)(long) = wrap_##name; \
        const long n = operand, before = s->before = neighbours, after = s->after = neighbours; \
        APPLY(s->field += n, start + n) APPLY(s->field -= n, start - n) APPLY(s->field *= n, start * n) \
        APPLY(s->field /= n, start / n) APPLY(s->field %= n, start % n) APPLY(s->field &= n, start & n) \
        APPLY(s->field |= n, start | n) APPLY(s->field ^= n, start ^ n) APPLY(s->field >>= n, start >> n) \
        APPLY(s->field <<= n, start * 8) APPLY(++s->field, start + 1) APPLY(--s->field, start - 1) \
        CHECK(s->field++ == wrap(start - 1) && s->field-- == start && s->before == before && s->after == after); \
    }

FIELD(in_a_byte, unsigned char, 1, 4, 0)
FIELD(across_bytes, int, 5, 7, 1)
FIELD(across_halves, unsigned long, 9, 11, 0)
FIELD(across_words, long, 7, 19, 1)

int main(void) {
    for (int neighbours = -1; neighbours <= 0; neighbours++) {
        test_in_a_byte(&in_a_byte, neighbours ? 0 : 15, neighbours);
        test_across_bytes(&across_bytes, neighbours ? 1 : 63, neighbours);
        test_across_halves(&across_halves, neighbours ? 2 : 2047, neighbours);
        test_across_words(&across_words, neighbours ? 0 : 262143, neighbours);
    }
    return 0;
}
