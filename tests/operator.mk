UNIT_TESTS += tests/operator/operator.test
tests_operator_operator_test_SOURCES = $(UNIT_MAIN) \
	tests/operator/history_test.c \
	tests/operator/model_test.c \
	tests/operator/text_test.c
tests_operator_operator_test_LDADD = libdiag.a $(UNIT_LIBS) $(CSV_LIBS)

check_PROGRAMS += tests/operator/poke
tests_operator_poke_SOURCES = tests/operator/poke.c
tests_operator_poke_LDADD = $(WEFT_LIBS)

SHELL_TESTS += \
	tests/operator/daily.sh \
	tests/operator/export.sh \
	tests/operator/fdr10.sh \
	tests/operator/foreign.sh \
	tests/operator/formats.sh \
	tests/operator/labels.sh \
	tests/operator/managers.sh \
	tests/operator/messages.sh \
	tests/operator/observed.sh \
	tests/operator/plan.sh \
	tests/operator/planted.sh \
	tests/operator/rails.sh \
	tests/operator/ring.sh \
	tests/operator/sql.sh \
	tests/operator/standby.sh \
	tests/operator/work_list.sh
EXTRA_DIST += tests/operator/findings.bash tests/operator/lib.bash
EXTRA_DIST += bench/operator
