/* Preloaded in front of weft-sim's library: paths that begin with $DENIED cannot be opened. */

/* These would rename or inline the functions that are defined here. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "sim/attach/attach.h"

static int open_unless_denied(const char *path, int flags, va_list *more)
{
	const char *denied = getenv("DENIED");
	bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;

	if (!denied || strncmp(path, denied, strlen(denied)) != 0)
		return NEXT(open64)(path, flags, has_mode ? va_arg(*more, mode_t) : 0);
	errno = EACCES;
	return -1;
}

#define WRAP_OPEN(name)                                      \
	EXPORT int name(const char *path, int flags, ...)    \
	{                                                    \
		va_list more;                                \
		int fd;                                      \
                                                             \
		va_start(more, flags);                       \
		fd = open_unless_denied(path, flags, &more); \
		va_end(more);                                \
		return fd;                                   \
	}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
WRAP_OPEN(open)
WRAP_OPEN(open64)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
