/* One line for the user that names what went wrong and, where it can, what to do. */
#ifndef UTIL_ERROR_H
#define UTIL_ERROR_H

#include "util/macros.h"

struct error {
	char text[512];
};

void error_format(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Fills @err and yields -1, so that a failing function can return it directly. */
#define error_set(err, ...) (error_format(err, __VA_ARGS__), -1)

#endif
