UNIT_TESTS += tests/unit/util.test
tests_unit_util_test_SOURCES = $(UNIT_MAIN) \
	tests/unit/guid_map_test.c \
	tests/unit/loop_test.c \
	tests/unit/text_test.c
tests_unit_util_test_LDADD = $(UNIT_LIBS)
