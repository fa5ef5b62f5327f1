# An ordinary Makefile. For Z:
#
#   make CC="zsim cc" AR="zsim ar" RUN="zsim run" check

CFLAGS = -O2 -Wall -Wextra
CPPFLAGS = -Iinclude -MMD -MP

checksum: src/main.o libcrc.a
	$(CC) $(LDFLAGS) $< -L. -lcrc -o $@

tests/check: tests/check.o libcrc.a

libcrc.a: src/crc.o
	$(AR) rcs $@ $^

check: tests/check
	$(RUN) tests/check

clean:
	$(RM) checksum libcrc.a tests/check */*.o */*.d

.PHONY: check clean
-include $(wildcard */*.d)
