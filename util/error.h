/* One line for the user that names what went wrong and, where it can, what to do. */
#ifndef UTIL_ERROR_H
#define UTIL_ERROR_H

#include "util/text.h"

/* Only for that: other text goes into a struct line. */
struct error {
	char text[512];
};

/* The arguments may quote the old text. */
#define error_format(err, ...) text_format((err)->text, sizeof((err)->text), __VA_ARGS__)

/* Fills @err and yields -1, so that a failing function can return it directly. */
#define error_set(err, ...) (error_format(err, __VA_ARGS__), -1)

#endif
