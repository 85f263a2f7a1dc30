/* Rows and cells as spreadsheets write and read them: CSV, with any separator. */
#ifndef DIAG_OPERATOR_COMMON_SHEET_H
#define DIAG_OPERATOR_COMMON_SHEET_H

#include <stdbool.h>
#include <stdio.h>

#define SHEET_MAX_COLUMNS 256 /* later ones are skipped */
#define SHEET_CELL_SIZE	  128 /* longer ones are cut */

struct sheet {
	const char *next; /* the text that is left */
	char separator;
	unsigned lines_read, rows_read; /* a row may have several lines */

	/* The row last read. Cells have no blanks around them, and are "" past the last. */
	unsigned line; /* where it begins, from 1 */
	unsigned num_cells, num_filled;
	bool has_stray_quote;
	bool unclosed; /* a quote in it is never closed */
	char cells[SHEET_MAX_COLUMNS][SHEET_CELL_SIZE];
};

void sheet_start(struct sheet *sheet, const char *text, char separator);

/* Reads the next row that is not empty. Returns false at the end. */
bool sheet_next(struct sheet *sheet);

/* The cell in @column, which may be -1 for none. */
const char *sheet_cell(const struct sheet *sheet, int column);

/*
 * Writes @text so that a spreadsheet never takes it for a formula, nor changes it as it does 007
 * or 1-2. sheet_next() undoes that.
 */
void sheet_write_text(FILE *out, const char *text);

#endif
