/* What spreadsheets add to CSV: stray blanks, and marks that tell text from formulas. */
#include "diag/operator/common/sheet.h"

#include <csv.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/macros.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define NO_CHARACTER                                                                \
	"\xef\xbf\xbd" /* what a no-break space becomes in a file that is not UTF-8 \
			*/

/* Beyond that, a spreadsheet shows a number as 1.23E+11. */
#define MOST_DIGITS_SHOWN 11

void sheet_start(struct sheet *sheet, const char *text, char separator)
{
	sheet->next = text;
	sheet->separator = separator;
	sheet->lines_read = sheet->rows_read = 0;
}

static size_t blank_length(const char *text)
{
	if (strchr(" \t\r\n", *text))
		return 1;
	return !strncmp(text, NO_BREAK_SPACE, 2) ? 2 : !strncmp(text, NO_CHARACTER, 3) ? 3 : 0;
}

/* Leaves one space for each run of blanks inside, and none around. */
static void tidy(const char *from, const char *end, char *cell)
{
	char *to = cell;

	for (bool gap = false; from < end && to + gap < cell + SHEET_CELL_SIZE - 1;) {
		size_t blank = blank_length(from);

		if (gap && !blank)
			*to++ = ' ';
		if (!blank)
			*to++ = *from;
		gap = blank && to > cell;
		from += MAX(blank, 1);
	}
	*to = '\0';
}

/* ="007" and '007 are how spreadsheets are told to keep a number as text. */
static void add_cell(void *field, size_t length, void *arg)
{
	struct sheet *sheet = arg;
	const char *text = field;
	char *cell = sheet->cells[sheet->num_cells];

	if (sheet->num_cells == SHEET_MAX_COLUMNS)
		return;
	tidy(text + (*text == '\'' || !strncmp(text, "=\"", 2)), text + length, cell);
	length = strlen(cell);
	if (sheet->has_stray_quote && length > 1 && cell[0] == '"' && cell[length - 1] == '"')
		tidy(cell + 1, cell + length - 1, cell);
	sheet->num_cells++;
	sheet->num_filled += *cell != '\0';
}

static void end_row(int terminator, void *arg)
{
	((struct sheet *)arg)->unclosed = false;
}

/* libcsv counts no lines, so it is given one at a time. Returns false at a stray quote. */
static bool parse_row(struct sheet *sheet)
{
	struct csv_parser parser;

	csv_init(&parser, CSV_STRICT | CSV_REPALL_NL | CSV_APPEND_NULL);
	csv_set_delim(&parser, sheet->separator);
	csv_set_quote(&parser, sheet->has_stray_quote ? '\0' : '"');
	sheet->num_cells = sheet->num_filled = 0;
	for (sheet->unclosed = true; *sheet->next && sheet->unclosed; sheet->lines_read++) {
		size_t length = strcspn(sheet->next, "\r\n");

		if (csv_parse(&parser, sheet->next, length, add_cell, end_row, sheet) != length) {
			csv_free(&parser);
			return false;
		}
		csv_parse(&parser, "\n", 1, add_cell, end_row, sheet);
		sheet->next += length + strspn(sheet->next + length, "\r");
		sheet->next += *sheet->next == '\n';
	}
	csv_fini(&parser, add_cell, NULL, sheet);
	csv_free(&parser);
	return true;
}

/* People type quotes that CSV does not allow, as in 19" rack. In such a row, none hides anything.
 */
static void read_row(struct sheet *sheet)
{
	const char *start = sheet->next;
	bool is_unclosed;

	sheet->line = sheet->lines_read + 1;
	/* Excel takes a first line such as "sep=;" for an instruction, and does not show it. */
	sheet->rows_read += sheet->lines_read || strncasecmp(sheet->next, "sep=", 4) != 0;
	sheet->has_stray_quote = false;
	if (parse_row(sheet))
		return;
	is_unclosed = sheet->lines_read >= sheet->line;
	sheet->next = start;
	sheet->lines_read = sheet->line - 1;
	sheet->has_stray_quote = true;
	parse_row(sheet);
	sheet->unclosed = is_unclosed;
}

bool sheet_next(struct sheet *sheet)
{
	while (*sheet->next) {
		read_row(sheet);
		if (sheet->num_filled)
			return true;
	}
	return false;
}

const char *sheet_cell(const struct sheet *sheet, int column)
{
	return column >= 0 && (unsigned)column < sheet->num_cells ? sheet->cells[column] : "";
}

/* Such as MAR1 or 1-Mar. */
static bool is_day_of_month(const char *text)
{
	static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec";
	static const char day[] = "0123456789 -/";
	const char *word = text + strspn(text, day);

	for (const char *month = months; *month; month += 3)
		if (!strncasecmp(word, month, 3))
			return !word[3 + strspn(word + 3, day)] && strpbrk(text, "0123456789");
	return false;
}

/* Whether a spreadsheet would make a number or a date of @text, and show another text for it. */
static bool would_be_converted(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	if (!text[digits])
		return digits > MOST_DIGITS_SHOWN || (digits > 1 && *text == '0');
	return (digits && !text[strspn(text, "0123456789.,:/-+eE%")]) || is_day_of_month(text);
}

void sheet_write_text(FILE *out, const char *text)
{
	const char *first = text + strspn(text, " ");
	/* A spreadsheet would compute the text, or drop its first character. */
	bool guarded = (*first && strchr("=+-@'", *first)) || would_be_converted(first);
	char *cell = xasprintf("%s%s", guarded ? "'" : "", text);

	/* Where the separator is a semicolon, a spreadsheet would start a new cell after one. */
	if (guarded || strpbrk(text, ",;|\" "))
		csv_fwrite(out, cell, strlen(cell));
	else
		fputs(text, out);
	free(cell);
}
