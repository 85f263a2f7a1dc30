/* Small macros used everywhere. MIN, MAX, howmany and the bitmap macros come from sys/param.h. */
#ifndef UTIL_MACROS_H
#define UTIL_MACROS_H

#include <stddef.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define container_of(ptr, type, member) ((type *)(void *)((char *)(ptr)-offsetof(type, member)))

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* Exit statuses of all programs, beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE 2

#endif
