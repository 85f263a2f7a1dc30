/* Starts and ends the demo's processes, so that none outlives it. */
#include "sim/commands/demo_child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/commands/command.h"
#include "util/alloc.h"
#include "util/log.h"

volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
	interrupted = number;
}

void catch_signals(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaction(numbers[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
}

pid_t start_child(bool is_helper)
{
	pid_t pid;

	fflush(stdout);
	pid = fork();
	if (pid < 0)
		log_error("cannot start a process: %s", strerror(errno));
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, is_helper ? SIGTERM : SIGHUP);
		if (is_helper)
			setpgid(0, 0);
	}
	return pid;
}

pid_t start_program(char *const *words, const char *log)
{
	pid_t pid = start_child(log);
	int fd;

	if (pid)
		return pid;
	fd = log ? open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
	if (fd >= 0)
		dup2(fd, STDERR_FILENO);
	execvp(*words, words);
	log_error("cannot run %s: %s; install it beside weft-sim or on PATH", *words,
		  strerror(errno));
	_exit(EXIT_FAILURE);
}

bool await_child(pid_t pid)
{
	int status;

	while (pid > 0 && waitpid(pid, &status, 0) != pid) {
		if (errno != EINTR)
			return false;
		if (interrupted != SIGINT)
			kill(pid, SIGHUP);
	}
	return pid > 0 && WIFEXITED(status) && !WEXITSTATUS(status);
}

json_t *ask_program(char *const *words)
{
	json_t *answer;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	pid = start_child(false);
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		execvp(*words, words);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	answer = json_loadfd(ends[0], 0, NULL);
	close(ends[0]);
	await_child(pid);
	return answer;
}

bool stop_child(pid_t pid)
{
	if (pid > 0)
		kill(pid, SIGTERM);
	return await_child(pid);
}

bool has_ended(pid_t pid)
{
	siginfo_t info = { 0 };

	return pid < 0 ||
	       (pid && !waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid);
}

void prefer_own_programs(void)
{
	static const char *const places[] = { ".", "../sbin", NULL };
	static const char *const programs[] = { "weftd", "weft-sim" };
	const char *old = getenv("PATH");
	char *path = xasprintf("%s:/usr/sbin", old ? old : "/usr/bin:/bin");

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		char *found = find_beside_self(places, programs[i]), *shorter = path;

		if (!found)
			continue;
		path = xasprintf("%.*s:%s", (int)(strrchr(found, '/') - found), found, shorter);
		free(shorter);
		free(found);
	}
	setenv("PATH", path, 1);
	free(path);
}
