/*
 * Gives libFuzzer the target that WEFT_FUZZ_TARGET names. It takes the place of unit.c and of
 * Check, whose assertions need a test runner: here one that fails aborts, so that the input is
 * saved.
 */
#include <stdarg.h>

#include "tests/fuzz/fuzz.h"
#include "util/rng.h"

#define MOST_WINDOWS 8
#define WINDOW_SIZE  8
#define KEPT_INPUTS  4096

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static fuzz_target *chosen;
static char *scratch_root, *scratch_dir; /* until the end of the input */
static void (*finish_kept)(void);
static unsigned kept_inputs;

void unit_register(const TTest *test, int runs)
{
	test->fn(0);
}

void fuzz_feed(const char *name, fuzz_target *target)
{
	const char *wanted = getenv("WEFT_FUZZ_TARGET");

	if (wanted && !strcmp(wanted, name))
		chosen = target;
}

void fuzz_keep(void (*finish)(void))
{
	finish_kept = finish;
}

void _mark_point(const char *file, int line)
{
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...)
{
	va_list args;

	fprintf(stderr, "%s:%d: %s: ", file, line, expr);
	va_start(args, msg);
	if (msg)
		vfprintf(stderr, msg, args);
	va_end(args);
	fputc('\n', stderr);
	abort();
}

const char *tcase_name(void)
{
	return getenv("WEFT_FUZZ_TARGET");
}

unsigned unit_setting(const char *name, unsigned otherwise)
{
	return otherwise;
}

const char *unit_scratch_dir(void)
{
	if (!scratch_root)
		scratch_root = fuzz_make_dir(NULL);
	free(scratch_dir);
	scratch_dir = fuzz_make_dir(scratch_root);
	return scratch_dir;
}

/*
 * Most of libFuzzer's mutations shift what follows, which garbles the rest of a script; and one at
 * a time is too few where an input takes milliseconds. So every other is several changes in place.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct rng rng = { seed };

	if (size < WINDOW_SIZE || rng_below(&rng, 2))
		return LLVMFuzzerMutate(data, size, max_size);
	for (unsigned left = 1 + rng_below(&rng, MOST_WINDOWS); left; left--) {
		size_t length = 1 + rng_below(&rng, WINDOW_SIZE);

		LLVMFuzzerMutate(data + rng_below(&rng, size - length + 1), length, length);
	}
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!chosen) {
		fputs("set WEFT_FUZZ_TARGET to the name of a folder in tests/fuzz/inputs\n",
		      stderr);
		_Exit(EXIT_USAGE);
	}
	chosen(data, size);
	if (finish_kept && ++kept_inputs % KEPT_INPUTS)
		return 0;
	if (finish_kept)
		finish_kept();
	finish_kept = NULL;
	if (scratch_root)
		fuzz_remove_dir(scratch_root);
	free(scratch_dir);
	scratch_root = scratch_dir = NULL;
	return 0;
}
