/* The main() of every unit test program. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Only there to end a test that hangs. */
#define TIMEOUT_SECONDS 300

static Suite *suite;
static char scratch_root[200];

/*
 * No test can see whether a file would outlast a power cut, and waiting for the disk was most of
 * the time that scenarios took. These stand in for libc's, also in SQLite.
 */
int fsync(int fd)
{
	return 0;
}

int fdatasync(int fildes)
{
	return 0;
}

void unit_register(const TTest *test, int runs)
{
	TCase *tcase = tcase_create(test->name);

	if (!suite)
		suite = suite_create(program_invocation_short_name);
	tcase_set_timeout(tcase, TIMEOUT_SECONDS);
	tcase_add_loop_test(tcase, test, 0, runs);
	suite_add_tcase(suite, tcase);
}

const char *unit_scratch_dir(void)
{
	static char path[sizeof(scratch_root) + 8];

	snprintf(path, sizeof(path), "%s/XXXXXX", scratch_root);
	ck_assert_ptr_nonnull(mkdtemp(path));
	return path;
}

unsigned unit_setting(const char *name, unsigned otherwise)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 10) : otherwise;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

int main(void)
{
	SRunner *runner;
	int passed;

	snprintf(scratch_root, sizeof(scratch_root), "%s/weft-test.XXXXXX",
		 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	if (!mkdtemp(scratch_root)) {
		perror(scratch_root);
		return EXIT_FAILURE;
	}
	runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);
	srunner_free(runner);
	nftw(scratch_root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
