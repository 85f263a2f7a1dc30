UNIT_TESTS += tests/scenario/monitoring.test
tests_scenario_monitoring_test_SOURCES = $(UNIT_MAIN) \
	tests/scenario/monitoring_test.c \
	tests/unit/counters_test.c \
	tests/unit/http_address_test.c
tests_scenario_monitoring_test_LDADD = $(SCENARIO_LIBS)

check_PROGRAMS += tests/http/resolver.so
tests_http_resolver_so_SOURCES = tests/http/resolver.c
tests_http_resolver_so_CFLAGS = $(WEFT_CFLAGS) -fPIC
tests_http_resolver_so_LDFLAGS = -shared
tests_http_resolver_so_LDADD = -ldl

SHELL_TESTS += tests/http/api.sh tests/http/listening.sh tests/http/metrics.sh
LONG_TESTS += tests/http/map.sh tests/http/prometheus.sh
EXTRA_DIST += tests/http/lib.bash tests/http/alerts.yml tests/http/browser.mjs tests/http/map.mjs

EXTRA_PROGRAMS += bench/monitoring-probe
bench_monitoring_probe_SOURCES = bench/monitoring_probe.c
bench_monitoring_probe_LDADD = $(WEFT_LIBS)
EXTRA_DIST += bench/monitoring
