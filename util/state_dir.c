/* The state folder: its place, its lock and its sockets. */
#include "util/state_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/alloc.h"

#define BACKLOG 64

#define DEFAULT_DIR LOCALSTATEDIR "/lib/weft"

const char *state_dir_path(const char *flag)
{
	const char *variable = getenv("WEFT_STATE_DIR");

	if (flag)
		return flag;
	return variable && *variable ? variable : DEFAULT_DIR;
}

/* A daemon removes its sockets when it stops, so running ones are preferred to mere databases. */
static size_t find_instances(glob_t *found)
{
	static const char *const patterns[] = {
		DEFAULT_DIR "/" STATE_STATUS_SOCKET,
		DEFAULT_DIR "/*/" STATE_STATUS_SOCKET,
		DEFAULT_DIR "/" STATE_DATABASE,
		DEFAULT_DIR "/*/" STATE_DATABASE,
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!glob(patterns[i], 0, NULL, found))
			return found->gl_pathc;
	return 0;
}

const char *state_dir_find(const char *flag)
{
	static char only[PATH_MAX];
	const char *dir = state_dir_path(flag);
	glob_t found = { 0 };

	if (!flag && !strcmp(dir, DEFAULT_DIR) && find_instances(&found) == 1) {
		snprintf(only, sizeof(only), "%s", found.gl_pathv[0]);
		*strrchr(only, '/') = '\0';
		dir = only;
	}
	globfree(&found);
	return dir;
}

static int make_folders(const char *dir)
{
	char *path = xasprintf("%s/", dir);
	int result = 0;

	for (char *slash = path; !result && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (access(path, F_OK) && mkdir(path, 0755) && errno != EEXIST)
			result = -1;
		*slash = '/';
	}
	free(path);
	return result;
}

bool state_dir_is_own_file(const char *name)
{
	return !fnmatch("@(" STATE_POLICY "?(.*[0-9])|" STATE_KEYS "|" STATE_CABLES
			"|" STATE_NODE_NAMES ")",
			name, FNM_EXTMATCH | FNM_PATHNAME);
}

/* The database's own files are left out: the daemon can do without them for a while. */
static int select_needed_file(const struct dirent *entry)
{
	return state_dir_is_own_file(entry->d_name) ||
	       !strcmp(entry->d_name, STATE_DATABASE STATE_CURRENT_SUFFIX);
}

int state_dir_refuse_pipes(const char *dir, struct error *err)
{
	struct dirent **names = NULL;
	int count = scandir(dir, &names, select_needed_file, alphasort), result = 0;

	for (int i = 0; i < count; free(names[i++])) {
		char *path = xasprintf("%s/%s", dir, names[i]->d_name);
		struct stat st;

		if (!result && !stat(path, &st) && S_ISFIFO(st.st_mode))
			result = error_set(
				err, "%s is a pipe, but must be a regular file; remove it", path);
		free(path);
	}
	free(names);
	return result;
}

int state_dir_lock(const char *dir, struct error *err)
{
	int fd = make_folders(dir) ? -1 : open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		error_format(
			err,
			"cannot open or create the state folder %s: %s; give this user access, or choose another with --state-dir",
			dir, strerror(errno));
	else if (!flock(fd, LOCK_EX | LOCK_NB))
		return fd;
	else if (errno == EWOULDBLOCK)
		error_format(
			err,
			"another weftd is using the state folder %s; stop it, or give each its own with --state-dir",
			dir);
	else
		error_format(err, "cannot lock the state folder %s: %s; choose one on a local disk",
			     dir, strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

/* A socket's path holds only 107 bytes, so a long one goes through a descriptor of the folder. */
static int use_address(int fd, const char *dir, const char *name, bool listening)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int length = snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", dir, name);
	int dir_fd = -1, result, error;

	if (length >= (int)sizeof(address.sun_path)) {
		dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (dir_fd < 0)
			return -1;
		snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", dir_fd,
			 name);
	}
	if (listening)
		result = bind(fd, (struct sockaddr *)&address, sizeof(address));
	else
		result = connect(fd, (struct sockaddr *)&address, sizeof(address));
	error = errno;
	if (dir_fd >= 0)
		close(dir_fd);
	errno = error;
	return result;
}

/* Returns its length, or 0. It has no file, and so needs no folder that can be written to. */
static socklen_t abstract_address(const char *dir, struct sockaddr_un *address, uid_t *owner)
{
	struct stat st;

	if (stat(dir, &st))
		return 0;
	*owner = st.st_uid;
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "weft/%ju/%ju",
			(uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
}

int state_dir_listen_abstract(const char *dir)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	uid_t owner;
	socklen_t length = abstract_address(dir, &address, &owner);

	if (fd < 0 ||
	    (length && !bind(fd, (struct sockaddr *)&address, length) && !listen(fd, BACKLOG)))
		return fd;
	close(fd);
	return -1;
}

/* Anyone can take such an address, so the listener must be root or the folder's owner. */
static bool connect_abstract(int fd, const char *dir)
{
	struct sockaddr_un address;
	uid_t owner;
	struct ucred peer;
	socklen_t length = abstract_address(dir, &address, &owner), size = sizeof(peer);

	return length && !connect(fd, (struct sockaddr *)&address, length) &&
	       !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
	       (!peer.uid || peer.uid == owner);
}

int state_dir_listen(const char *dir, const char *name, mode_t mode, struct error *err)
{
	char *path = xasprintf("%s/%s", dir, name);
	int fd;

	unlink(path);
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* Nobody can connect before listen(), so the mode is right in time. */
	if (fd < 0 || use_address(fd, dir, name, true) || chmod(path, mode) ||
	    listen(fd, BACKLOG)) {
		error_format(err, "cannot create the socket %s: %s", path, strerror(errno));
		if (fd >= 0)
			close(fd);
		fd = -1;
	}
	free(path);
	return fd;
}

int state_dir_connect(const char *dir, const char *name)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), error;

	if (fd < 0 || !use_address(fd, dir, name, false))
		return fd;
	error = errno;
	if ((error == ENOENT || error == ECONNREFUSED) && connect_abstract(fd, dir))
		return fd;
	close(fd);
	errno = error;
	return -1;
}
