/* Access, appending and buffering of files. The expected values are POSIX's, and glibc passes too. */
#include <fcntl.h>
#include <unistd.h>
#include <wchar.h>

#include "check.h"

static void make(const char *text) {
    FILE *file = fopen("m", "w");
    fputs(text, file);
    fclose(file);
}

static int holds(const char *expected) {
    char text[32] = "";
    FILE *file = fopen("m", "r");
    fread(text, 1, sizeof text - 1, file);
    fclose(file);
    return strcmp(text, expected) == 0;
}

/* Whether a write succeeds on the file as these flags open it. */
static int writes(int flags) {
    int file = open("m", flags, 0666), written = write(file, "+", 1) == 1;
    CHECK(close(file) == 0);
    return written;
}

static int add_and_close(FILE *file) { return file && fputs("+", file) >= 0 && fclose(file) == 0; }

static void flags_of_open(void) {
    remove("m");
    SETS(ENOENT, open("m", O_WRONLY | O_EXCL) < 0);
    CHECK(!writes(O_RDONLY | O_CREAT) && holds(""));
    make("abc");
    CHECK(!writes(O_RDONLY | O_APPEND) && holds("abc"));
    CHECK(writes(O_RDWR | O_APPEND) && holds("abc+"));
    CHECK(writes(O_WRONLY | O_EXCL) && holds("+bc+"));
    CHECK(writes(O_WRONLY | O_TRUNC | O_APPEND) && holds("+"));
    SETS(EEXIST, open("m", O_RDONLY | O_CREAT | O_EXCL, 0666) < 0);
}

static void streams_on_open_files(void) {
    make("abc");
    CHECK(add_and_close(fdopen(open("m", O_RDWR), "a+")) && holds("abc+"));
    FILE *file = fdopen(open("m", O_WRONLY), "a");
    rewind(file);
    CHECK(add_and_close(file) && holds("abc++"));
    CHECK(add_and_close(fdopen(open("m", O_WRONLY), "w")) && holds("+bc++"));
    SETS(EINVAL, !fdopen(open("m", O_RDONLY), "a"));
    SETS(EINVAL, !fdopen(open("m", O_WRONLY), "w+"));
    SETS(EBADF, !fdopen(99, "r"));
}

static void changes_of_mode(void) {
    make("abc");
    CHECK(add_and_close(freopen(NULL, "a", fopen("m", "r"))) && holds("abc+"));
    CHECK(add_and_close(freopen(NULL, "r+", fopen("m", "a"))) && holds("+bc+"));
    FILE *file = freopen(NULL, "r", fopen("m", "a+"));
    CHECK(fgetc(file) == '+' && fputc('x', file) == EOF);
    CHECK(add_and_close(freopen(NULL, "w", file)) && holds("+"));
}

static void buffering(void) {
    FILE *file = fopen("m", "w+");
    setvbuf(file, NULL, _IOLBF, 0);
    CHECK(fwide(file, 0) == 0);
    fprintf(file, "a\n%d", 1);
    CHECK(fwide(file, 1) < 0);
    CHECK(holds("a\n"));
    fputs("\nb", file);
    fputc('c', file);
    CHECK(holds("a\n1\n") && ftell(file) == 6);
    fputc('\n', file);
    CHECK(holds("a\n1\nbc\n"));
    fclose(file);

    file = fopen("m", "r+");
    setvbuf(file, NULL, _IONBF, 0);
    char two[2];
    CHECK(fgetc(file) == 'a' && fread(two, 1, 2, file) == 2 && lseek(fileno(file), 0, SEEK_CUR) == 3);
    fseek(file, 0, SEEK_SET);
    fputc('x', file);
    fputc('y', file);
    CHECK(holds("xy1\nbc\n"));
    fclose(file);
}

int main(void) {
    flags_of_open();
    streams_on_open_files();
    changes_of_mode();
    buffering();
    CHECK(fclose(fopen("\xe9t\xe9", "w")) == 0 && unlink("\xe9t\xe9") == 0);
    return failures;
}
