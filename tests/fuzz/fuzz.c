/* What the targets share. */
#include "tests/fuzz/fuzz.h"

#include <ftw.h>

#include "fabric/generate.h"
#include "routing/model/lid_order.h"
#include "util/alloc.h"
#include "util/pack.h"
#include "util/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

char *fuzz_make_dir(const char *parent)
{
	char *path;

	if (!parent)
		parent = getenv("TMPDIR");
	path = xasprintf("%s/weft-fuzz.XXXXXX", parent ? parent : "/tmp");
	ck_assert_msg(mkdtemp(path), "cannot make %s", path);
	return path;
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

void fuzz_remove_dir(char *path)
{
	nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	free(path);
}

char *fuzz_file(const char *name, const void *data, size_t size)
{
	char *path = xasprintf("%s/%s", unit_scratch_dir(), name);
	FILE *file = fopen(path, "we");

	ck_assert_ptr_nonnull(file);
	ck_assert_uint_eq(fwrite(data, 1, size, file), size);
	ck_assert_int_eq(fclose(file), 0);
	return path;
}

char *fuzz_windows_file(const char *name, const uint8_t *data, size_t size)
{
	struct packer out = { 0 };
	char *path = NULL;
	size_t at;

	pack_bytes(&out, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK));
	for (at = 0; at < size && data[at] && data[at] != '\r' && data[at] < 0x80; at++) {
		if (data[at] == '\n')
			pack_number(&out, '\r', 1);
		pack_number(&out, data[at], 1);
	}
	if (at == size)
		path = fuzz_file(name, out.data, out.size);
	free(out.data);
	return path;
}

struct fabric *fuzz_fabric(void)
{
	struct error err;
	struct fabric *fabric = fabric_generate("ft2 2 2 2", &err);

	ck_assert_msg(fabric && !route_assign_lids(fabric, 0, &err), "%s", err.text);
	return fabric;
}

void assert_printable(const char *text)
{
	char *shown = xstrdup(text);

	text_make_printable(shown);
	if (strcmp(shown, text) != 0)
		ck_abort_msg("\"%s\" is not printable", shown);
	free(shown);
}

void assert_report_fits(struct report *report, bool refused)
{
	ck_assert_int_eq(report->errors > 0, refused);
	for (size_t i = 0; i < report->count; i++)
		assert_printable(report->lines[i].text);
	report_clear(report);
}

void assert_json_is_sound(json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT);

	ck_assert_ptr_nonnull(text);
	free(text);
	json_decref(value);
}
