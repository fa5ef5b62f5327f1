/* Error numbers in words, the ones that POSIX systems customarily use. */
#include <errno.h>
#include <string.h>

#define EACH_ERROR(apply) \
    apply(0, "Success") \
    apply(EPERM, "Operation not permitted") \
    apply(ENOENT, "No such file or directory") \
    apply(ESRCH, "No such process") \
    apply(EINTR, "Interrupted system call") \
    apply(EIO, "Input/output error") \
    apply(ENXIO, "No such device or address") \
    apply(E2BIG, "Argument list too long") \
    apply(ENOEXEC, "Exec format error") \
    apply(EBADF, "Bad file descriptor") \
    apply(ECHILD, "No child processes") \
    apply(EAGAIN, "Resource temporarily unavailable") \
    apply(ENOMEM, "Cannot allocate memory") \
    apply(EACCES, "Permission denied") \
    apply(EFAULT, "Bad address") \
    apply(ENOTBLK, "Block device required") \
    apply(EBUSY, "Device or resource busy") \
    apply(EEXIST, "File exists") \
    apply(EXDEV, "Invalid cross-device link") \
    apply(ENODEV, "No such device") \
    apply(ENOTDIR, "Not a directory") \
    apply(EISDIR, "Is a directory") \
    apply(EINVAL, "Invalid argument") \
    apply(ENFILE, "Too many open files in system") \
    apply(EMFILE, "Too many open files") \
    apply(ENOTTY, "Inappropriate ioctl for device") \
    apply(ETXTBSY, "Text file busy") \
    apply(EFBIG, "File too large") \
    apply(ENOSPC, "No space left on device") \
    apply(ESPIPE, "Illegal seek") \
    apply(EROFS, "Read-only file system") \
    apply(EMLINK, "Too many links") \
    apply(EPIPE, "Broken pipe") \
    apply(EDOM, "Numerical argument out of domain") \
    apply(ERANGE, "Numerical result out of range") \
    apply(EDEADLK, "Resource deadlock avoided") \
    apply(ENAMETOOLONG, "File name too long") \
    apply(ENOLCK, "No locks available") \
    apply(ENOSYS, "Function not implemented") \
    apply(ENOTEMPTY, "Directory not empty") \
    apply(ELOOP, "Too many levels of symbolic links") \
    apply(EOVERFLOW, "Value too large for defined data type") \
    apply(EILSEQ, "Invalid or incomplete multibyte or wide character") \
    apply(ENOTSUP, "Operation not supported") \
    apply(ETIMEDOUT, "Connection timed out")

#define NUMBER(number, text) number,
#define TEXT(number, text) text "\0"

static const unsigned char numbers[] = {EACH_ERROR(NUMBER)};
static const char texts[] = EACH_ERROR(TEXT);

static char *describe_unknown(int number) {
    static const char words[] = "Unknown error ";
    static char text[sizeof words + sizeof "-2147483648"];
    char *at = text + sizeof text - 1;
    unsigned magnitude = number < 0 ? -(unsigned)number : (unsigned)number;
    do *--at = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (number < 0) *--at = '-';
    return memcpy(at - (sizeof words - 1), words, sizeof words - 1);
}

char *strerror(int number) {
    const char *text = texts;
    for (size_t i = 0; i < sizeof numbers; i++) {
        if (numbers[i] == number) return (char *)text;
        while (*text++) continue;
    }
    return describe_unknown(number);
}

/* For the `%m` of `printf`. */
const char *__z_last_error(void) { return strerror(errno); }
