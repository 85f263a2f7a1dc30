/* Reads a port's file in sysfs. */
#include "diag/classic/sysfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/text.h"

struct sysfs_line sysfs_port_file(const char *device, const char *port, const char *name,
				  const char *fallback)
{
	char *path = xasprintf(SYSFS_DEVICES "/%s/ports/%s/%s", device, port, name);
	/* Not fopen(), which ibsim does not redirect. */
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct sysfs_line line = { 0 };

	if (fd < 0 || read(fd, line.text, sizeof(line.text) - 1) < 0)
		snprintf(line.text, sizeof(line.text), "%s", fallback);
	if (fd >= 0)
		close(fd);
	free(path);
	line.text[strcspn(line.text, "\n")] = '\0';
	text_make_printable(line.text);
	return line;
}
