/*
 * Check, with tests that register themselves:
 *
 *	TEST(empty_map_finds_nothing)
 *	{
 *		ck_assert_ptr_null(...);
 *	}
 *
 * CK_RUN_CASE=name runs one test, and CK_FORK=no keeps it in the process for a debugger.
 */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <check.h>
#include <string.h>

void unit_register(const TTest *test, int runs);

/* Runs the body @runs times with _i from 0; use _i as the seed or row. A failure prints it. */
#define TEST_LOOP(name, runs)                                                         \
	static void name##_body(int _i);                                              \
	__attribute__((constructor)) static void name##_register(void)                \
	{                                                                             \
		static const TTest test = { #name, name##_body, __FILE__, __LINE__ }; \
		unit_register(&test, runs);                                           \
	}                                                                             \
	static void name##_body(int _i)

#define TEST(name) TEST_LOOP(name, 1)

#define assert_contains(text, part) \
	ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

/* A new empty folder, removed with its contents when the test program ends. */
const char *unit_scratch_dir(void);

/* The number in the environment variable @name, if that is set. */
unsigned unit_setting(const char *name, unsigned otherwise);

#endif
