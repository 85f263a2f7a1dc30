/*
 * The preloaded library's view of files. The server keeps a real copy of the InfiniBand part of
 * sysfs; each use of a path there has that copy brought up to date and goes to it instead.
 */

/* These would rename or inline the functions that are defined here. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "sim/attach/attach.h"

#define LISTING_LASTS_MS 100

/* What fortified programs call in place of open(). */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);

/* libc declares these paths non-null, which would let the compiler drop a plain test. */
static bool starts_with(const char *volatile path, const char *prefix)
{
	return path && !strncmp(path, prefix, strlen(prefix));
}

int attach_connect(const char *path, struct path_request *request, int socket_flags)
{
	static char *_Atomic socket_path;
	static struct view view;
	char *rest;

	if (!socket_path) {
		const char *named = getenv(ENV_SOCKET), *numbers = getenv(ENV_VIEW);

		if (!named || !numbers)
			return -ENODEV;
		view.node_guid = strtoull(numbers, &rest, 16);
		view.layout = strtoul(rest, NULL, 16);
		socket_path = strdup(named);
	}
	if (!socket_path || strlen(path) >= sizeof(request->path))
		return -ENOENT;
	memset(request, 0, sizeof(*request));
	request->view = view;
	memcpy(request->path, path, strlen(path));
	return protocol_connect(socket_path, socket_flags);
}

/*
 * libibumad lists a port's 128 P_Keys and reads each, four times for every port that it opens. So
 * the listing refreshes them all, until this thread looks elsewhere or a moment has passed.
 */
static _Thread_local struct {
	char path[sizeof(((struct path_request *)0)->path)], real[PATH_MAX];
	uint64_t at_ms;
} listed;

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
}

static void remember(const char *path, const char *real)
{
	const char *name = strrchr(path, '/');

	listed.path[0] = '\0';
	if (!*real || strcmp(name, "/pkeys") != 0)
		return;
	snprintf(listed.path, sizeof(listed.path), "%s/", path);
	memcpy(listed.real, real, PATH_MAX);
	listed.at_ms = now_ms();
}

static bool recall(const char *path, char real[PATH_MAX])
{
	return listed.path[0] && starts_with(path, listed.path) &&
	       now_ms() - listed.at_ms < LISTING_LASTS_MS &&
	       snprintf(real, PATH_MAX, "%s/%s", listed.real, path + strlen(listed.path)) <
		       PATH_MAX;
}

/* With the server gone this gives a path that does not exist: never the machine's own devices. */
static const char *redirect(const char *path, char real[PATH_MAX])
{
	struct path_request request;
	struct frame reply;
	int fd, saved = errno;

	if (!starts_with(path, "/sys/class/infiniband") && !starts_with(path, DEVICE_FOLDER))
		return path;
	if (recall(path, real))
		return real;
	memset(real, 0, PATH_MAX);
	fd = attach_connect(path, &request, SOCK_CLOEXEC);
	if (fd >= 0) {
		if (protocol_call(fd, REQUEST_LOOKUP, &request, sizeof(request), &reply) ||
		    reply.length >= PATH_MAX || protocol_receive(fd, real, reply.length))
			real[0] = '\0';
		close(fd);
	}
	remember(path, real);
	errno = saved;
	return real;
}

#define REDIRECTED(path) redirect(path, (char[PATH_MAX]){ 0 })

static int open_path(int folder, const char *path, int flags, va_list *more)
{
	bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
	mode_t mode = has_mode && more ? va_arg(*more, mode_t) : 0;

	if (starts_with(path, DEVICE_FOLDER "/umad") || starts_with(path, DEVICE_FOLDER "/issm"))
		return attach_open_device(path, flags);
	return NEXT(openat64)(folder, REDIRECTED(path), flags, mode);
}

#define WRAP_OPEN(name, folder, ...)                        \
	EXPORT int name(__VA_ARGS__, int flags, ...)        \
	{                                                   \
		va_list more;                               \
		int fd;                                     \
                                                            \
		va_start(more, flags);                      \
		fd = open_path(folder, path, flags, &more); \
		va_end(more);                               \
		return fd;                                  \
	}

#define WRAP(type, name, parameters, ...)       \
	EXPORT type name parameters             \
	{                                       \
		return NEXT(name)(__VA_ARGS__); \
	}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
// clang-format off
WRAP_OPEN(open, AT_FDCWD, const char *path)
WRAP_OPEN(open64, AT_FDCWD, const char *path)
WRAP_OPEN(openat, at, int at, const char *path)
WRAP_OPEN(openat64, at, int at, const char *path)

WRAP(FILE *, fopen, (const char *path, const char *mode), REDIRECTED(path), mode)
WRAP(FILE *, fopen64, (const char *path, const char *mode), REDIRECTED(path), mode)
WRAP(DIR *, opendir, (const char *path), REDIRECTED(path))
WRAP(int, chdir, (const char *path), REDIRECTED(path))
WRAP(int, access, (const char *path, int mode), REDIRECTED(path), mode)
WRAP(int, faccessat, (int at, const char *path, int mode, int flags),
     at, REDIRECTED(path), mode, flags)
WRAP(int, stat, (const char *path, struct stat *st), REDIRECTED(path), st)
WRAP(int, stat64, (const char *path, struct stat64 *st), REDIRECTED(path), st)
WRAP(int, lstat, (const char *path, struct stat *st), REDIRECTED(path), st)
WRAP(int, lstat64, (const char *path, struct stat64 *st), REDIRECTED(path), st)
WRAP(int, statx, (int at, const char *path, int flags, unsigned mask, struct statx *st),
     at, REDIRECTED(path), flags, mask, st)
WRAP(int, scandir, (const char *path, struct dirent ***list, int (*keep)(const struct dirent *),
		    int (*order)(const struct dirent **, const struct dirent **)),
     REDIRECTED(path), list, keep, order)
WRAP(int, scandir64, (const char *path, struct dirent64 ***list,
		      int (*keep)(const struct dirent64 *),
		      int (*order)(const struct dirent64 **, const struct dirent64 **)),
     REDIRECTED(path), list, keep, order)
// clang-format on
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

EXPORT int __open_2(const char *path, int flags)
{
	return open_path(AT_FDCWD, path, flags, NULL);
}

EXPORT int __open64_2(const char *path, int flags)
{
	return open_path(AT_FDCWD, path, flags, NULL);
}
