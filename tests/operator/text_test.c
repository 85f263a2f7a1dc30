/* Times, host lists and cells. */
#include <stdlib.h>
#include <time.h>

#include "diag/operator/common/sheet.h"
#include "diag/operator/compare/cabling_model.h"
#include "fabric/generate.h"
#include "fabric/health/hostlist.h"
#include "fabric/health/wording.h"
#include "tests/unit/unit.h"
#include "util/rng.h"
#include "util/when.h"

/* 2026-03-10 12:00:00 in a zone one hour east of UTC. */
#define NOON INT64_C(1773140400000)

static const struct {
	const char *text;
	int64_t before_noon; /* -1 if it is to be refused */
} times[] = {
	{ "now", 0 },
	{ "2h", 2 * MS_PER_HOUR },
	{ "1d12h", 36 * MS_PER_HOUR },
	{ "1.5 hours ago", 90 * MS_PER_MINUTE },
	{ "Yesterday", MS_PER_DAY },
	{ "yesterday 11:00", 25 * MS_PER_HOUR },
	{ "today", 12 * MS_PER_HOUR },
	{ "11:30", 30 * MS_PER_MINUTE },
	{ "13:00", 23 * MS_PER_HOUR },
	{ "2026-03-09", 36 * MS_PER_HOUR },
	{ "2026-03-10T10:59:59.750Z", 250 },
	{ "2026-03-10 12:00 +02:00", MS_PER_HOUR },
	{ "@1773140399", 1000 },
	{ "", -1 },
	{ "7", -1 },
	{ "01/02/2026", -1 },
	{ "2026-02-30", -1 },
	{ "25:00", -1 },
	{ "2 months", -1 },
	{ "99999999999999999999d", -1 },
};

TEST_LOOP(times_are_read_as_people_type_them, ARRAY_SIZE(times))
{
	int64_t time;

	setenv("TZ", "CET-1", 1);
	tzset();
	ck_assert_int_eq(when_parse(times[_i].text, NOON, &time) ? NOON - time : -1,
			 times[_i].before_noon);
}

static const struct {
	const char *names[7], *list;
} host_lists[] = {
	{ { "gpu02", "login", "gpu01", "gpu03", "gpu09" }, "gpu[01-03,09],login" },
	{ { "n10", "n9", "n8" }, "n[8-10]" },
	{ { "n1", "n01", "n2", "n02" }, "n[1-2,01-02]" },
	{ { "n099", "n100" }, "n[099-100]" },
	{ { "r1n1", "r2n1", "r1n2", "r1n" }, "r1n,r1n[1-2],r2n1" },
	{ { "n12345678901", "n12345678902" }, "n12345678901,n12345678902" },
};

TEST_LOOP(host_lists_keep_each_name, ARRAY_SIZE(host_lists))
{
	const char *names[7];
	size_t count = 0, size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	for (; host_lists[_i].names[count]; count++)
		names[count] = host_lists[_i].names[count];
	hostlist_write(out, names, count);
	fclose(out);
	ck_assert_str_eq(text, host_lists[_i].list);
	free(text);
}

static const char *const cells[] = { "plain", "=1+1", "+a",	   "-a",
				     "@a",    "'a",   "a,\"b\";c", "\xc3\xa0" };

TEST_LOOP(a_written_cell_is_no_formula_and_reads_back, ARRAY_SIZE(cells))
{
	static struct sheet sheet;
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	sheet_write_text(out, cells[_i]);
	fputs(",next", out);
	fclose(out);
	ck_assert_ptr_null(strchr("=+-@", text[text[0] == '"']));
	sheet_start(&sheet, text, ',');
	ck_assert(sheet_next(&sheet));
	ck_assert_str_eq(sheet_cell(&sheet, 0), cells[_i]);
	ck_assert_str_eq(sheet_cell(&sheet, 1), "next");
	free(text);
}

TEST(a_stray_quote_hides_no_row_and_no_cell)
{
	struct sheet sheet;

	sheet_start(&sheet, "a,\"new\" cable,\"b\"\xc2\xa0,=\"007\"\nc,19\" rack\nd,\"e, f\"\n",
		    ',');
	ck_assert(sheet_next(&sheet) && sheet.num_cells == 4 && !sheet.unclosed);
	ck_assert_str_eq(sheet_cell(&sheet, 2), "b");
	ck_assert_str_eq(sheet_cell(&sheet, 3), "007");
	ck_assert(sheet_next(&sheet) && sheet.line == 2 && sheet_next(&sheet) && sheet.line == 3);
	ck_assert_str_eq(sheet_cell(&sheet, 1), "e, f");
}

TEST(a_damaged_plan_is_read_or_refused_by_its_name)
{
	static const char sound[] = "node,port,peer,peer_port,speed\nleaf0,1,h0,1,EDR\n"
				    "\"leaf0\",3,spine0,1,100G\nleaf1,P4,spine1,2.0,4xEDR\n";
	static const char bytes[] = ",;\"\n\r:/ 09x=\xa0";
	struct error err;
	struct fabric *fabric = fabric_generate("ft2 2 2 2", &err);
	struct rng rng = { 1 };
	unsigned accepted = 0;

	for (int round = 0; round < 1000; round++) {
		struct fabric *model = NULL;
		char text[sizeof(sound)];
		struct plan_index index = { 0 };
		struct plan plan;

		memcpy(text, sound, sizeof(sound));
		for (int i = 0; i < round % 5; i++)
			text[rng_below(&rng, sizeof(text) - 1)] =
				bytes[rng_below(&rng, sizeof(bytes) - 1)];
		if (!plan_read(&plan, "plan.csv", text, &err))
			model = plan_build(&plan, fabric, &index, &err);
		ck_assert(model || (round % 5 && !strncmp(err.text, "plan.csv:", 9)));
		accepted += !!model;
		fabric_destroy(model);
		plan_index_clear(&index);
		plan_clear(&plan);
	}
	ck_assert_uint_lt(accepted, 1000);
	fabric_destroy(fabric);
}
