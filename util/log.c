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

static FILE *daemon_stream;
static bool to_journal;
static int max_level = LOG_INFO;
static void (*log_sink)(int level, const char *message, void *arg);
static void *log_sink_arg;

/* systemd names the journal's socket by device and inode; the variable alone may be inherited. */
static bool is_journal(FILE *stream)
{
	const char *journal = getenv("JOURNAL_STREAM");
	struct stat st;
	char name[48];

	if (!journal || fstat(fileno(stream), &st))
		return false;
	snprintf(name, sizeof(name), "%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	return !strcmp(name, journal);
}

void log_to_stream(FILE *stream)
{
	daemon_stream = stream;
	to_journal = is_journal(stream ? stream : stderr);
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

static void write_stamped(int level, const char *message)
{
	struct timespec now;
	char stamp[32];
	struct tm tm;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(stamp, sizeof(stamp), "%F %T", localtime_r(&now.tv_sec, &tm));
	fprintf(daemon_stream, "%s.%03ld %s%s\n", stamp, now.tv_nsec / 1000000, level_prefix(level),
		message);
	fflush(daemon_stream);
}

static void write_to_journal(FILE *stream, int level, const char *message)
{
	fprintf(stream, "<%d>%s\n", level, message);
	fflush(stream);
}

void log_message(int level, const char *format, ...)
{
	char message[1024];
	va_list args;

	if (level > max_level)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_make_printable(message);

	if (log_sink)
		log_sink(level, message, log_sink_arg);
	else if (to_journal)
		write_to_journal(daemon_stream ? daemon_stream : stderr, level, message);
	else if (daemon_stream)
		write_stamped(level, message);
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
