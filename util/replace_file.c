/* Writes beside the file, syncs, renames, and syncs the folder. */
#include "util/replace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"

/* Returns 0 or an errno. */
static int write_new(const char *path, mode_t mode, void (*write)(FILE *out, const void *arg),
		     const void *arg)
{
	int fd, cause = 0;
	FILE *out;

	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return errno;
	out = fdopen(fd, "w");
	if (!out) {
		close(fd);
		return ENOMEM;
	}
	write(out, arg);
	if (fflush(out) || ferror(out) || fchmod(fd, mode) || fsync(fd))
		cause = errno ? errno : EIO;
	if (fclose(out) && !cause)
		cause = errno;
	return cause;
}

void sync_folder_of(const char *path)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	free(copy);
	if (fd < 0)
		return;
	fsync(fd);
	close(fd);
}

int replace_file(const char *path, mode_t mode, void (*write)(FILE *out, const void *arg),
		 const void *arg, struct error *err)
{
	char *draft = xasprintf("%s.new", path);
	int cause = write_new(draft, mode, write, arg);

	if (!cause && rename(draft, path))
		cause = errno;
	if (cause)
		unlink(draft);
	else
		sync_folder_of(draft);
	free(draft);
	return cause ? error_set(err, "cannot write %s: %s", path, strerror(cause)) : 0;
}
