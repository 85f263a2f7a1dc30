/*
 * A target takes any bytes, and fails by Check's assertions or by a sanitizer:
 *
 *	FUZZ_TARGET(plan)
 *	{
 *		... data, size ...
 *	}
 *
 * Linked with replay.c it is a test, which runs on each file in tests/fuzz/inputs/plan. Linked with
 * libfuzzer.c it is what scripts/fuzz runs, with those files as seeds.
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <jansson.h>

#include "fabric/fabric.h"
#include "tests/unit/unit.h"
#include "util/report.h"

typedef void fuzz_target(const uint8_t *data, size_t size);

#define FUZZ_TARGET(name)                      \
	static fuzz_target fuzz_##name;        \
	TEST(name)                             \
	{                                      \
		fuzz_feed(#name, fuzz_##name); \
	}                                      \
	static void fuzz_##name(const uint8_t *data, size_t size)

/* Arranges for @target to get its inputs. */
void fuzz_feed(const char *name, fuzz_target *target);

/*
 * Lets what the target has made, its scratch folders too, last for the following inputs. @finish is
 * called after a few thousand of them, or after the last.
 */
void fuzz_keep(void (*finish)(void));

/* A new folder in @parent, or with NULL among the temporary files. Removing it frees the path. */
char *fuzz_make_dir(const char *parent);
void fuzz_remove_dir(char *path);

/* Writes a file in a scratch folder, and returns its path, to be freed. */
char *fuzz_file(const char *name, const void *data, size_t size);

/* The same, as Windows would save that text; NULL unless it is plain ASCII with Unix line ends. */
char *fuzz_windows_file(const char *name, const uint8_t *data, size_t size);

/* Two spines, two leaves and the hosts h0 to h3, with LIDs. The caller destroys it. */
struct fabric *fuzz_fabric(void);

/* Fails unless @text is something that a terminal shows as it is. */
void assert_printable(const char *text);

/* Fails unless @report has an error exactly if the input was @refused. Clears it. */
void assert_report_fits(struct report *report, bool refused);

/* Fails unless @value can be written as JSON. Frees it. */
void assert_json_is_sound(json_t *value);

#endif
