/* Rows and cells as spreadsheets write and read them (RFC 4180, with any separator). */
#ifndef DIAG_OPERATOR_COMMON_CSV_H
#define DIAG_OPERATOR_COMMON_CSV_H

#include <stdbool.h>
#include <stdio.h>

#define CSV_MAX_COLUMNS 256 /* later ones are skipped */
#define CSV_CELL_SIZE	128 /* longer ones are cut */

struct csv {
	const char *next; /* the text that is left */
	char separator;
	unsigned lines_read;

	/* The row last read. Cells have no blanks around them, and are "" past the last. */
	unsigned line; /* where it begins, from 1 */
	unsigned num_cells, num_filled;
	bool unclosed; /* a quote in it is never closed */
	char cells[CSV_MAX_COLUMNS][CSV_CELL_SIZE];
};

void csv_start(struct csv *csv, const char *text, char separator);

/* Reads the next row that is not empty. Returns false at the end. */
bool csv_next(struct csv *csv);

/* The cell in @column, which may be -1 for none. */
const char *csv_cell(const struct csv *csv, int column);

/* Writes @text so that a spreadsheet shows it as text, never as a formula. csv_next() undoes it. */
void csv_write_text(FILE *out, const char *text);

#endif
