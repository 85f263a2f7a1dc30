/*
 * Text files as people save them, a line at a time: any line ending, a byte-order mark, UTF-16 from
 * PowerShell, no last newline.
 */
#ifndef UTIL_LINE_READER_H
#define UTIL_LINE_READER_H

#include <stdio.h>

#include "util/error.h"

struct line_reader {
	const char *name;
	unsigned number; /* of the line last returned, from 1 */
	char *text, *next;
};

/*
 * Reads all of @in, which messages call @name. Fails on a file of more than @max_mib MiB and on one
 * that is not text. Returns 0 or -1; only success needs line_reader_close().
 */
int line_reader_open(struct line_reader *reader, FILE *in, const char *name, unsigned max_mib,
		     struct error *err);

/* The same for the file at @path, which must last as long as the reader. */
int line_reader_open_path(struct line_reader *reader, const char *path, unsigned max_mib,
			  struct error *err);

/* The next line without its ending, or NULL. It may be changed, and lasts until the close. */
char *line_reader_next(struct line_reader *reader);

void line_reader_close(struct line_reader *reader);

#endif
