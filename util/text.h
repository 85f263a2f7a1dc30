/* Text from the fabric and from users. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/macros.h"

/*
 * Replaces, in place, each byte of a control character, a direction override or broken UTF-8 by
 * '?'. The result is valid UTF-8 that a terminal shows as it is.
 */
void text_make_printable(char *text);

/* Reads all of @text as a decimal or 0x number of at most @max. */
bool text_to_number(const char *text, uint64_t max, uint64_t *value);

/* The same for the next word of *@rest, which is cut off in place. */
bool text_take_number(char **rest, uint64_t max, uint64_t *value);

/* Edits, ignoring case, that turn @a into @b; for "did you mean". SIZE_MAX for very long words. */
size_t text_distance(const char *a, const char *b);

/* Whether @candidate is a likely spelling of @word, and a likelier one than @best, if any. */
bool text_is_nearer(const char *word, const char *candidate, const char *best);

/* One line of text, which is cut off if it does not fit. */
struct line {
	char text[512];
};

/* The arguments may quote the old text. */
#define line_format(line, ...) text_format((line)->text, sizeof((line)->text), __VA_ARGS__)
void text_format(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* "" or "s", for a count in a message. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
