FUZZ_TARGETS = $(FAILOVER_RIG) \
	tests/fuzz/capture.c \
	tests/fuzz/daemon.c \
	tests/fuzz/decoders.c \
	tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/http.c \
	tests/fuzz/script.c tests/fuzz/script.h \
	tests/fuzz/settings.c \
	tests/fuzz/wiring.c
FUZZ_LIBS = tests/librig.a libsm.a libsim.a libdiag.a $(WEFT_LIBS) $(IBMAD_LIBS) $(CSV_LIBS) $(SM_LIBS)

UNIT_TESTS += tests/fuzz/replay.test
tests_fuzz_replay_test_SOURCES = $(UNIT_MAIN) $(FUZZ_TARGETS) tests/fuzz/replay.c
tests_fuzz_replay_test_LDADD = $(FUZZ_LIBS) $(CHECK_LIBS)
EXTRA_DIST += tests/fuzz/inputs tests/fuzz/uncounted.txt

# scripts/fuzz builds and runs this.
if FUZZERS
EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = $(FUZZ_TARGETS) tests/fuzz/libfuzzer.c
tests_fuzz_fuzzer_LDADD = $(FUZZ_LIBS)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer
endif
