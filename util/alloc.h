/*
 * Allocation that does not return on failure. A manager that exits leaves the fabric forwarding,
 * which is safer than one that goes on with half a model.
 */
#ifndef UTIL_ALLOC_H
#define UTIL_ALLOC_H

#include <stdlib.h>

#include "util/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *data, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2);

/* Returns @array with room for at least @needed elements; *@capacity tracks its size. */
NEVER_NULL void *xgrow(void *array, size_t *capacity, size_t needed, size_t size);

#endif
