# Benchmarks are built on request, and are no part of the tests. docs/performance.md lists them.
EXTRA_PROGRAMS += bench/echo bench/tap.so
bench_echo_SOURCES = bench/echo.c
bench_echo_LDADD = $(UMAD_LIBS)
bench_tap_so_SOURCES = bench/tap.c
bench_tap_so_CFLAGS = $(WEFT_CFLAGS) -fPIC
bench_tap_so_LDFLAGS = -shared
bench_tap_so_LDADD = $(UMAD_LIBS) -ldl

EXTRA_PROGRAMS += bench/balance_judge bench/jobs_judge
bench_balance_judge_SOURCES = bench/balance_judge.c bench/judge.c bench/judge.h
bench_balance_judge_LDADD = $(WEFT_LIBS)
bench_jobs_judge_SOURCES = bench/jobs_judge.c bench/judge.c bench/judge.h
bench_jobs_judge_LDADD = $(WEFT_LIBS)

EXTRA_DIST += bench/compare bench/jobs bench/power-cut bench/reload bench/tenants bench/vports
CLEANFILES += $(EXTRA_PROGRAMS)

bench-programs: all-am $(EXTRA_PROGRAMS)

bench: all-am bench/echo$(EXEEXT) bench/tap.so$(EXEEXT)
	$(srcdir)/bench/compare $(BENCH)
	test -n '$(BENCH)' || $(srcdir)/bench/compare --growth

.PHONY: bench bench-programs
