/* Runs each target on its kept inputs: the seeds, and those that once found a fault. */
#include <ctype.h>
#include <glob.h>

#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"
#include "util/pack.h"

/* A .hex file has two digits for each byte, with blanks and # comments between the bytes. */
static int next_hex_byte(FILE *in)
{
	char digits[3] = "";
	bool in_comment = false;
	int c;

	while ((c = getc(in)) != EOF && (in_comment || c == '#' || isspace(c)))
		in_comment = c != '\n' && (in_comment || c == '#');
	if (c == EOF)
		return EOF;
	digits[0] = (char)c;
	digits[1] = (char)getc(in);
	ck_assert_uint_eq(strspn(digits, "0123456789abcdef"), 2);
	return (int)strtol(digits, NULL, 16);
}

static void replay(const char *path, fuzz_target *target)
{
	bool is_hex = !strcmp(strrchr(path, '.') ? strrchr(path, '.') : "", ".hex");
	FILE *in = fopen(path, "re");
	struct packer input = { 0 };
	uint8_t *exact;

	ck_assert_ptr_nonnull(in);
	for (int c; (c = is_hex ? next_hex_byte(in) : getc(in)) != EOF;)
		pack_number(&input, c, 1);
	fclose(in);
	/* With no room to spare, so that AddressSanitizer sees a read past the end. */
	exact = xmemdup(input.data, input.size);
	free(input.data);
	fprintf(stderr, "%s\n", path);
	target(exact, input.size);
	free(exact);
}

static void (*finish_kept)(void);

void fuzz_keep(void (*finish)(void))
{
	finish_kept = finish;
}

void fuzz_feed(const char *name, fuzz_target *target)
{
	const char *top = getenv("top_srcdir");
	char *pattern = xasprintf("%s/tests/fuzz/inputs/%s/*", top ? top : ".", name);
	glob_t found;

	ck_assert_msg(!glob(pattern, 0, NULL, &found), "there is no %s; set top_srcdir", pattern);
	for (size_t i = 0; i < found.gl_pathc; i++)
		replay(found.gl_pathv[i], target);
	if (finish_kept)
		finish_kept();
	finish_kept = NULL;
	globfree(&found);
	free(pattern);
}
