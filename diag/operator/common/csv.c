/* Cuts text into cells, and quotes cells. */
#include "diag/operator/common/csv.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"

void csv_start(struct csv *csv, const char *text, char separator)
{
	csv->next = text;
	csv->separator = separator;
	csv->lines_read = 0;
}

static size_t blank_length(const char *text)
{
	if (*text && strchr(" \t\r\n\xa0", *text))
		return 1;
	return strncmp(text, NO_BREAK_SPACE, 2) ? 0 : 2;
}

/* Whether a spreadsheet would compute @text, or drop its first character. */
static bool needs_guard(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@'", *text);
}

/* Leaves one space for each run of blanks inside, and none around. */
static void tidy(char *cell)
{
	const char *from = cell + (cell[0] == '\'');
	char *to = cell;
	bool gap = false, in_character = false;

	while (*from) {
		/* A lone 0xa0 is Windows-1252's no-break space, but also part of UTF-8 letters. */
		size_t blank = in_character && *from == '\xa0' ? 0 : blank_length(from);

		in_character = !blank && *from & 0x80;
		if (blank) {
			gap = to > cell;
			from += blank;
			continue;
		}
		if (gap)
			*to++ = ' ';
		gap = false;
		*to++ = *from++;
	}
	*to = '\0';
}

/* Steps over one character, counting the lines that end. */
static char take(struct csv *csv)
{
	char c = *csv->next++;

	csv->lines_read += c == '\n' || (c == '\r' && csv->next[0] != '\n' && csv->next[0] != '\r');
	return c;
}

static void read_cell(struct csv *csv, char *cell)
{
	size_t length = 0;
	bool quoted;

	csv->next += strspn(csv->next, " ");
	/* ="007" is how spreadsheets are told to keep a number as text. */
	csv->next += !strncmp(csv->next, "=\"", 2);
	quoted = *csv->next == '"';
	csv->next += quoted;
	while (*csv->next &&
	       (quoted || (*csv->next != csv->separator && !strchr("\r\n", *csv->next)))) {
		char c = take(csv);

		if (quoted && c == '"' && *csv->next != '"') {
			quoted = false;
			continue;
		}
		csv->next += quoted && c == '"';
		if (length < CSV_CELL_SIZE - 1)
			cell[length++] = c;
	}
	cell[length] = '\0';
	csv->unclosed |= quoted;
	tidy(cell);
}

static void read_row(struct csv *csv)
{
	char skipped[CSV_CELL_SIZE];

	csv->line = csv->lines_read + 1;
	csv->num_cells = csv->num_filled = 0;
	csv->unclosed = false;
	do {
		char *cell =
			csv->num_cells < CSV_MAX_COLUMNS ? csv->cells[csv->num_cells++] : skipped;

		read_cell(csv, cell);
		csv->num_filled += cell != skipped && *cell;
	} while (*csv->next && take(csv) == csv->separator);
}

bool csv_next(struct csv *csv)
{
	while (*csv->next) {
		read_row(csv);
		if (csv->num_filled)
			return true;
	}
	return false;
}

const char *csv_cell(const struct csv *csv, int column)
{
	return column >= 0 && (unsigned)column < csv->num_cells ? csv->cells[column] : "";
}

void csv_write_text(FILE *out, const char *text)
{
	/* Where the separator is a semicolon, a spreadsheet would start a new cell after one. */
	bool quoted = needs_guard(text) || text[strcspn(text, ",;|\" ")];

	if (quoted)
		fputc('"', out);
	if (needs_guard(text))
		fputc('\'', out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	if (quoted)
		fputc('"', out);
}
