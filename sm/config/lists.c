/* The files that are a short row of numbers a line: prefix routes, guid2lid and guid2mkey. */
#include "sm/config/options.h"

#include <string.h>

#include "util/alloc.h"
#include "util/line_reader.h"
#include "util/text.h"

#define LIST_MAX_MIB 16
#define MOST_COLUMNS 3

struct column {
	const char *expected;
	uint64_t min, max;
	bool bare_hex; /* which also allows * for 0 */
	bool secret;
};

struct list {
	struct column columns[MOST_COLUMNS + 1];
	struct guid_value *rows; /* the first two columns */
	size_t count, capacity;
};

static bool parse_cell(const struct column *column, const char *word, uint64_t *value)
{
	*value = 0;
	if (column->bare_hex)
		return !strcmp(word, "*") || option_parse_hex(word, value);
	return text_to_number(word, column->max, value) && *value >= column->min;
}

static int read_row(struct list *list, const struct line_reader *reader, char *line,
		    struct report *report)
{
	const char *end = line + strlen(line);
	char *rest, *word = strtok_r(line, " \t", &rest);
	uint64_t values[MOST_COLUMNS] = { 0 };

	for (const struct column *column = list->columns; column->expected; column++) {
		if (!word)
			return report_error(report, line_reader_place(reader, end),
					    "expected %s, found the end of the line",
					    column->expected);
		if (!parse_cell(column, word, &values[column - list->columns]))
			return report_error(report, line_reader_place(reader, word),
					    "expected %s, found \"%.40s\"", column->expected,
					    column->secret ? "..." : word);
		word = strtok_r(NULL, " \t", &rest);
	}
	if (word)
		return report_error(report, line_reader_place(reader, word),
				    "expected the end of the line, found more");
	list->rows = xgrow(list->rows, &list->capacity, list->count + 1, sizeof(*list->rows));
	list->rows[list->count++] = (struct guid_value){ values[0], values[1] };
	return 0;
}

static void read_list(struct list *list, const char *path, struct report *report)
{
	struct line_reader reader;
	struct error err;
	char *line;

	if (line_reader_open_path(&reader, path, LIST_MAX_MIB, &err)) {
		report_add(report, LOG_ERR, (struct place){ 0 }, "%s", err.text);
		return;
	}
	while (!report_is_full(report) && (line = line_reader_next_content(&reader)))
		read_row(list, &reader, line, report);
	line_reader_close(&reader);
}

void config_read_prefix_routes(struct sm_config *config, const char *path, struct report *report)
{
	struct list list = { .columns = {
				     { "a subnet prefix in hexadecimal, or *", .bare_hex = true },
				     { "a router's port GUID in hexadecimal, or *",
				       .bare_hex = true },
			     } };

	read_list(&list, path, report);
	config->num_prefix_routes = list.count;
	config->prefix_routes = xcalloc(list.count + 1, sizeof(*config->prefix_routes));
	for (size_t i = 0; i < list.count; i++)
		config->prefix_routes[i] =
			(struct prefix_route){ list.rows[i].guid, list.rows[i].value };
	free(list.rows);
}

void config_read_old_lids(struct sm_config *config, const char *path, struct report *report)
{
	struct list list = { .columns = {
				     { "a port GUID", .min = 1, .max = UINT64_MAX },
				     { "its first LID, 1 to 0xbfff", .min = 1,
				       .max = LID_UNICAST_MAX },
				     { "its last LID, 1 to 0xbfff", .min = 1,
				       .max = LID_UNICAST_MAX },
			     } };

	read_list(&list, path, report);
	config->old_lids = list.rows;
	config->num_old_lids = list.count;
}

void config_read_old_m_keys(struct sm_config *config, const char *path, struct report *report)
{
	struct list list = { .columns = {
				     { "a port GUID", .min = 1, .max = UINT64_MAX, .secret = true },
				     { "its M_Key", .max = UINT64_MAX, .secret = true },
			     } };

	read_list(&list, path, report);
	config->old_m_keys = list.rows;
	config->num_old_m_keys = list.count;
}
