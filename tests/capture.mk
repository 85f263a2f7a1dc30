check_PROGRAMS += tests/capture/register
tests_capture_register_SOURCES = tests/capture/register.c
tests_capture_register_LDADD = $(WEFT_LIBS)

SHELL_TESTS += tests/capture/faults.sh tests/capture/replay.sh tests/capture/secrets.sh
SHELL_TESTS += tests/capture/functions.sh
EXTRA_DIST += tests/capture/lib.bash
