/*
 * Text files as people save them, a line at a time: any line ending, a byte-order mark, UTF-16 from
 * PowerShell, no last newline. Lines are UTF-8, with U+FFFD for bytes that are no character.
 */
#ifndef UTIL_LINE_READER_H
#define UTIL_LINE_READER_H

#include <stdio.h>

#include "util/error.h"
#include "util/report.h"

struct line_reader {
	const char *name;
	unsigned number; /* of the line last returned, from 1 */
	char *text, *line, *next;
};

/*
 * Reads all of @in, which messages call @name. Fails on a file of more than @max_mib MiB, at most
 * 2047, and on one that is not text. Returns 0 or -1; only success needs line_reader_close().
 */
int line_reader_open(struct line_reader *reader, FILE *in, const char *name, unsigned max_mib,
		     struct error *err);

/* The same for the file at @path, which must last as long as the reader. */
int line_reader_open_path(struct line_reader *reader, const char *path, unsigned max_mib,
			  struct error *err);

/* The same for a file that a user has named, which may not be blank. Errors go to @report. */
int line_reader_open_named(struct line_reader *reader, const char *path, unsigned max_mib,
			   struct report *report);

/* For text that is in memory, which is copied. It cannot fail. */
void line_reader_open_text(struct line_reader *reader, const char *name, const char *text);

/* The next line without its ending, or NULL. It may be changed, and lasts until the close. */
char *line_reader_next(struct line_reader *reader);

/*
 * The next line that has more than a comment, without that and the blanks at its ends; or NULL.
 * Comments begin with a # outside double quotes. No-break spaces become spaces.
 */
char *line_reader_next_content(struct line_reader *reader);

/* Where the byte @at of the line last returned is. */
struct place line_reader_place(const struct line_reader *reader, const char *at);

/* Cuts the blanks off both ends of @text, in place. */
char *trim_blanks(char *text);

/* These undo, in place, a terminal's colours and the no-break spaces of a mail or a web page. */
void remove_escapes(char *line);
void restore_spaces(char *line);

void line_reader_close(struct line_reader *reader);

#endif
