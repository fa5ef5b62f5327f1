/* An operating system with no files, for a build of SQLite with SQLITE_OS_OTHER. */
#include <sqlite3.h>
#include <string.h>

static int open_file(sqlite3_vfs *system, const char *name, sqlite3_file *file, int flags, int *granted) {
    (void)system, (void)name, (void)flags, (void)granted;
    file->pMethods = NULL;
    return SQLITE_CANTOPEN;
}

static int randomness(sqlite3_vfs *system, int size, char *bytes) {
    (void)system;
    memset(bytes, 0, (size_t)size);
    return size;
}

int sqlite3_os_init(void) {
    static sqlite3_vfs system = {.iVersion = 1,
                                 .szOsFile = sizeof(sqlite3_file),
                                 .mxPathname = 64,
                                 .zName = "none",
                                 .xOpen = open_file,
                                 .xRandomness = randomness};
    return sqlite3_vfs_register(&system, 1);
}

int sqlite3_os_end(void) { return SQLITE_OK; }
