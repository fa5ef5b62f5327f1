#include "crc.h"

/* The check value that catalogues of CRCs give for the nine digits. */
#define CHECK UINT32_C(0xCBF43926)

int main(void) {
    return crc32(0, "123456789", 9) != CHECK || crc32(crc32(0, "1234", 4), "56789", 5) != CHECK;
}
