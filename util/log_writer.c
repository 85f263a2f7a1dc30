/* Two buffers: any thread appends to one while the writer empties the other. */
#include "util/log_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"
#include "util/text.h"

#define BUFFER_SIZE (1 << 20)
#define PATIENCE    (3 * NS_PER_SEC)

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
	int fd;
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

static int open_file(void)
{
	return open(writer.path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
}

static void reopen_file(void)
{
	int fd = open_file();

	if (fd < 0) {
		log_warning("cannot open %s again, so the log goes on in the old file: %s",
			    writer.path, strerror(errno));
		return;
	}
	if (writer.fd >= 0)
		close(writer.fd);
	writer.fd = fd;
}

/* Returns how many lines were not written. */
static uint64_t write_taken(void)
{
	const char *at = writer.taken.text, *end = at + writer.taken.size;
	uint64_t lost = 0;
	ssize_t written;

	while (at < end && (written = write(writer.fd, at, end - at)) > 0)
		at += written;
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
	bool reopens = writer.must_reopen && writer.path;

	writer.taken = writer.queued;
	writer.queued = empty;
	writer.must_reopen = false;
	writer.turn_began = monotonic_ns();
	pthread_mutex_unlock(&writer.lock);
	if (reopens)
		reopen_file();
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

static bool is_writable_pipe(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISFIFO(st.st_mode) && !access(path, W_OK);
}

int log_writer_start(const char *path, struct error *err)
{
	static const struct log_output output = { queue_line, flush };

	writer.fd = path ? STDOUT_FILENO : STDERR_FILENO;
	if (path && strcmp(path, "stdout") != 0) {
		writer.path = xstrdup(path);
		/* Opening a pipe waits for its reader, so that is left to the thread. */
		writer.must_reopen = is_writable_pipe(path);
		writer.fd = writer.must_reopen ? -1 : open_file();
	}
	if (writer.fd < 0 && !writer.must_reopen)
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
