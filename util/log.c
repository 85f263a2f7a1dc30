/* Logging to a stream or a test's sink. */
#include "util/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "util/loop.h"
#include "util/text.h"

#define LIMIT_BURST    5
#define LIMIT_INTERVAL (60 * NS_PER_SEC)

#define MESSAGE_SIZE 1024

/* A job that was abandoned may still log while the daemon stops. */
static const struct log_output *_Atomic daemon_output;
static _Atomic bool to_journal;
static int max_level = LOG_INFO;
static void (*log_sink)(int level, const char *message, void *arg);
static void *log_sink_arg;

/* systemd names the journal's socket by device and inode; the variable alone may be inherited. */
static bool is_journal(int fd)
{
	const char *journal = getenv("JOURNAL_STREAM");
	struct stat st;
	char name[48];

	if (!journal || fstat(fd, &st))
		return false;
	snprintf(name, sizeof(name), "%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	return !strcmp(name, journal);
}

void log_to_daemon(int fd, const struct log_output *output)
{
	log_flush();
	tzset(); /* which reads a file */
	to_journal = is_journal(fd);
	daemon_output = output;
}

void log_flush(void)
{
	const struct log_output *output = daemon_output;

	if (output)
		output->flush();
}

void log_to_sink(void (*sink)(int level, const char *message, void *arg), void *arg)
{
	log_sink = sink;
	log_sink_arg = arg;
}

void log_set_level(int level)
{
	max_level = level;
}

static const char *level_prefix(int level)
{
	if (level <= LOG_ERR)
		return "error: ";
	if (level == LOG_WARNING)
		return "warning: ";
	return level == LOG_DEBUG ? "debug: " : "";
}

static void put_stamped(void (*put)(const char *line), int level, const char *message)
{
	char stamp[32], line[MESSAGE_SIZE + 2 * sizeof(stamp)];
	struct timespec now;
	struct tm tm;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%F %T", localtime_r(&now.tv_sec, &tm));
	if (to_journal)
		snprintf(line, sizeof(line), "<%d>%s\n", level, message);
	else
		snprintf(line, sizeof(line), "%s.%03d %s%s\n", stamp, (int)(now.tv_nsec / 1000000),
			 level_prefix(level), message);
	put(line);
}

void log_message(int level, const char *format, ...)
{
	const struct log_output *output = daemon_output;
	char message[MESSAGE_SIZE];
	va_list args;

	if (level > max_level)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_make_printable(message);

	if (log_sink)
		log_sink(level, message, log_sink_arg);
	else if (output)
		put_stamped(output->put, level, message);
	else if (to_journal)
		fprintf(stderr, "<%d>%s\n", level, message);
	else
		fprintf(stderr, "%s: %s%s\n", program_invocation_short_name,
			level == LOG_WARNING ? level_prefix(level) : "", message);
}

bool log_limit_allows(struct log_limit *limit, uint64_t now_ns)
{
	if (limit->paid_until > now_ns + (LIMIT_BURST - 1) * LIMIT_INTERVAL)
		return false;
	limit->paid_until = MAX(limit->paid_until, now_ns) + LIMIT_INTERVAL;
	return true;
}
