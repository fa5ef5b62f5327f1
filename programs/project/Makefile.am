AM_CPPFLAGS = -I$(srcdir)/include
LDADD = libcrc.la

include_HEADERS = include/crc.h
lib_LTLIBRARIES = libcrc.la
libcrc_la_SOURCES = src/crc.c

bin_PROGRAMS = checksum
checksum_SOURCES = src/main.c

check_PROGRAMS = tests/check
TESTS = $(check_PROGRAMS)
