# An ordinary project of autoconf, automake and libtool. It writes a Makefile of its own, so build it in another
# folder. For Z:
#
#   autoreconf --install && mkdir build && cd build
#   PATH="$(zsim cc -print-file-name=bin):$PATH"
#   ../configure --host=none-zsim-elf && make check LOG_COMPILER=none-zsim-elf-run

AC_INIT([checksum], [1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects])

AC_PROG_CC
AM_PROG_AR
LT_INIT
AC_TYPE_UINT32_T

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
