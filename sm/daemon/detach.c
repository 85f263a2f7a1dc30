/* The old process waits on a pipe, so that a start that fails is seen by whoever ran it. */
#include "sm/daemon/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int started = -1;

static int wait_for_start(pid_t child, int fd)
{
	int status;
	char mark;

	if (TEMP_FAILURE_RETRY(read(fd, &mark, 1)) == 1)
		return EXIT_SUCCESS;
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || !WIFEXITED(status))
		return EXIT_FAILURE;
	return WEXITSTATUS(status);
}

int detach_begin(struct error *err)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (child < 0)
		return error_set(err, "cannot go into the background: %s", strerror(errno));
	close(ends[child != 0]);
	if (child)
		_exit(wait_for_start(child, ends[0]));
	started = ends[1];
	setsid();
	return 0;
}

void detach_finish(bool keep_output)
{
	int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; nothing >= 0 && fd <= STDERR_FILENO; fd++)
		if (fd != STDOUT_FILENO || !keep_output)
			dup2(nothing, fd);
	if (nothing > STDERR_FILENO)
		close(nothing);
	dprintf(started, "\n");
	close(started);
}

int pid_file_write(const char *path, struct error *err)
{
	FILE *out = fopen(path, "we");

	if (out)
		fprintf(out, "%d\n", (int)getpid());
	if (out && !fclose(out))
		return 0;
	return error_set(err, "cannot write the process number to %s: %s", path, strerror(errno));
}
