#include <fcntl.h>
#include <unistd.h>
#include "check.h"

static char block[5000], back[sizeof block];

int main(void) {
    char line[16];
    SETS(ENOENT, !fopen("absent", "r"));
    FILE *file = fopen("data", "w+");
    CHECK(fputs("one\ntwo\n", file) >= 0 && fprintf(file, "%d", 345) == 3 && ftell(file) == 11);
    SETS(EEXIST, !fopen("data", "wx"));
    rewind(file);
    SAME(fgets(line, sizeof line, file), "one\n");
    CHECK(ftell(file) == 4 && ungetc('!', file) == '!' && ftell(file) == 3 && getc(file) == '!');
    CHECK(fseek(file, 1, SEEK_CUR) == 0 && putc('W', file) == 'W' && fseek(file, -2, SEEK_CUR) == 0);
    SAME(fgets(line, 3, file), "tW");
    int number;
    CHECK(fscanf(file, "%*s%d", &number) == 1 && number == 345 && feof(file) && !fgets(line, sizeof line, file));
    CHECK(ungetc('x', file) == 'x' && !feof(file) && fclose(file) == 0);

    for (size_t i = 0; i < sizeof block; i++) block[i] = (char)(i % 251);
    file = fopen("data", "a");
    CHECK(getc(file) == EOF && ferror(file));
    clearerr(file);
    CHECK(putc('.', file) == '.' && fwrite(block, 50, 100, file) == 100 && ftell(file) == 5012);
    CHECK(freopen("data", "rb", file) == file && fread(line, 4, 3, file) == 3 && line[11] == '.');
    CHECK(fread(back, 7, sizeof back / 7, file) == 714 && !memcmp(back, block, 4998) && fread(line, 4, 1, file) == 0);
    CHECK(fputc('x', file) == EOF && fclose(file) == 0);

    CHECK(rename("data", "moved") == 0);
    int descriptor = open("moved", O_RDONLY);
    CHECK(lseek(descriptor, 4, SEEK_SET) == 4 && read(descriptor, line, 2) == 2 && line[1] == 'W');
    file = fdopen(descriptor, "r");
    char *grown = NULL;
    size_t capacity = 0;
    CHECK(getline(&grown, &capacity, file) == 2 && !strcmp(grown, "o\n") && fclose(file) == 0);
    free(grown);
    CHECK(remove("moved") == 0 && remove("moved") == -1);

    file = tmpfile();
    fpos_t place;
    CHECK(putc('a', file) == 'a' && fgetpos(file, &place) == 0 && putc('b', file) == 'b');
    CHECK(fsetpos(file, &place) == 0 && getc(file) == 'b');
    return failures;
}
