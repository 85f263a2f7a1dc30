/* Two buffers: any thread appends to one while the writer empties the other. */
#include "util/log_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"
#include "util/text.h"

#define BUFFER_SIZE  (1 << 20)
#define PATIENCE     (3 * NS_PER_SEC)
#define PIPE_POLL_MS 100

struct buffer {
	char *text;
	size_t size;
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t work, idle;
	struct buffer queued;
	uint64_t lost;
	uint64_t turn_began; /* 0 between turns */
	bool must_reopen, is_busy;

	/* The thread's own. */
	char *path; /* NULL for a standard stream */
	int fd;	    /* -1 while a pipe has had no reader */
	struct buffer taken;
	uint64_t reported;
} writer = { .lock = PTHREAD_MUTEX_INITIALIZER,
	     .work = PTHREAD_COND_INITIALIZER,
	     .idle = PTHREAD_COND_INITIALIZER };

static void queue_line(const char *line)
{
	size_t length = strlen(line);

	pthread_mutex_lock(&writer.lock);
	if (writer.queued.size + length <= BUFFER_SIZE) {
		memcpy(writer.queued.text + writer.queued.size, line, length);
		writer.queued.size += length;
	} else {
		writer.lost++;
	}
	writer.is_busy = true;
	pthread_cond_signal(&writer.work);
	pthread_mutex_unlock(&writer.lock);
}

/* Returns false on an error. A pipe without a reader is none, and leaves *@fd at -1. */
static bool open_file(int flags, int *fd)
{
	struct stat st;

	*fd = open(writer.path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC | flags, 0666);
	return *fd >= 0 || (errno == ENXIO && !stat(writer.path, &st) && S_ISFIFO(st.st_mode));
}

/* A pipe without a reader stays open until there is another, or its unread lines would go. */
static void replace_fd(int fd)
{
	if (fd < 0 && poll(&(struct pollfd){ .fd = writer.fd }, 1, 0) > 0)
		return;
	if (writer.fd >= 0)
		close(writer.fd);
	writer.fd = fd;
}

static void reopen_if_asked(void)
{
	bool is_asked;
	int fd;

	pthread_mutex_lock(&writer.lock);
	is_asked = writer.must_reopen && writer.path;
	writer.must_reopen = false;
	pthread_mutex_unlock(&writer.lock);
	if (!is_asked)
		return;
	if (open_file(O_CREAT, &fd))
		replace_fd(fd);
	else
		log_warning("cannot open %s again, so the log goes on in the old file: %s",
			    writer.path, strerror(errno));
}

/* Only briefly, so that a pipe that nobody reads can be exchanged for another file. */
static void await_room(void)
{
	poll(&(struct pollfd){ .fd = writer.fd, .events = POLLOUT }, 1, PIPE_POLL_MS);
	reopen_if_asked();
}

/* The next reader may make the pipe anew. */
static void await_reader(void)
{
	int fd;

	poll(NULL, 0, PIPE_POLL_MS);
	reopen_if_asked();
	if (open_file(0, &fd))
		replace_fd(fd);
}

/* Returns how many lines were not written. */
static uint64_t write_taken(void)
{
	const char *at = writer.taken.text, *end = at + writer.taken.size;
	uint64_t lost = 0;

	while (at < end) {
		ssize_t written = writer.fd < 0 ? -1 : write(writer.fd, at, end - at);

		if (written > 0)
			at += written;
		else if (writer.fd < 0 || (written && errno == EPIPE && writer.path))
			await_reader();
		else if (written && errno == EAGAIN)
			await_room();
		else
			break;
	}
	for (; at < end; at++)
		lost += *at == '\n';
	writer.taken.size = 0;
	return lost;
}

/* Called, and returns, with the lock held. */
static void take_turn(void)
{
	struct buffer empty = writer.taken;
	uint64_t unreported = writer.lost - writer.reported, failed;

	writer.taken = writer.queued;
	writer.queued = empty;
	writer.turn_began = monotonic_ns();
	pthread_mutex_unlock(&writer.lock);
	reopen_if_asked();
	failed = write_taken();
	if (unreported && !failed) {
		log_warning("%" PRIu64 " log line%s could not be written", unreported,
			    plural(unreported));
		writer.reported += unreported;
	}
	pthread_mutex_lock(&writer.lock);
	writer.lost += failed;
	writer.turn_began = 0;
}

static void *run(void *arg)
{
	pthread_mutex_lock(&writer.lock);
	for (;;) {
		while (writer.queued.size || writer.must_reopen)
			take_turn();
		writer.is_busy = false;
		pthread_cond_broadcast(&writer.idle);
		pthread_cond_wait(&writer.work, &writer.lock);
	}
	return NULL;
}

static void flush(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	pthread_mutex_lock(&writer.lock);
	while (writer.is_busy &&
	       !pthread_cond_clockwait(&writer.idle, &writer.lock, CLOCK_MONOTONIC, &deadline))
		;
	pthread_mutex_unlock(&writer.lock);
}

int log_writer_start(const char *path, struct error *err)
{
	static const struct log_output output = { queue_line, flush };

	writer.fd = path ? STDOUT_FILENO : STDERR_FILENO;
	if (path && strcmp(path, "stdout") != 0)
		writer.path = xstrdup(path);
	if (writer.path && !open_file(O_CREAT, &writer.fd))
		return error_set(err, "cannot write the log to %s: %s", path, strerror(errno));
	writer.queued.text = xmalloc(BUFFER_SIZE);
	writer.taken.text = xmalloc(BUFFER_SIZE);
	pthread_detach(thread_start(run, NULL));
	log_to_daemon(writer.fd, &output);
	atexit(log_flush);
	return 0;
}

void log_writer_reopen(void)
{
	pthread_mutex_lock(&writer.lock);
	writer.must_reopen = true;
	pthread_cond_signal(&writer.work);
	pthread_mutex_unlock(&writer.lock);
}

uint64_t log_writer_lost_lines(void)
{
	uint64_t lost;

	pthread_mutex_lock(&writer.lock);
	lost = writer.lost;
	pthread_mutex_unlock(&writer.lock);
	return lost;
}

bool log_writer_is_stuck(void)
{
	bool is_stuck;

	pthread_mutex_lock(&writer.lock);
	is_stuck = writer.turn_began && monotonic_ns() - writer.turn_began > PATIENCE;
	pthread_mutex_unlock(&writer.lock);
	return is_stuck;
}
