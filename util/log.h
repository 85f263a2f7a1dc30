/* Logging, one line a message, safe from any thread. Levels are syslog's. */
#ifndef UTIL_LOG_H
#define UTIL_LOG_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <syslog.h>

#include "util/macros.h"

struct log_output {
	void (*put)(const char *line);
	void (*flush)(void);
};

/*
 * Commands log "program: message" to stderr. With @output, lines get time and level, and are handed
 * to it on their way to @fd; see log_writer.h. Either way, lines to systemd's journal get its
 * priority prefix instead.
 */
void log_to_daemon(int fd, const struct log_output *output);

/* Waits up to a second for the lines that are queued. */
void log_flush(void);

/* Hands every message to @sink instead; NULL restores the stream. For tests. */
void log_to_sink(void (*sink)(int level, const char *message, void *arg), void *arg);

/* Messages less urgent than @level are dropped. The default is LOG_INFO. */
void log_set_level(int level);

/* Control characters in the message are replaced, so text from the fabric may be passed as is. */
void log_message(int level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_error(...)	 log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...)	 log_message(LOG_INFO, __VA_ARGS__)
#define log_debug(...)	 log_message(LOG_DEBUG, __VA_ARGS__)

/* Bounds messages that others can provoke: a burst of five, then one a minute. Start it zeroed. */
struct log_limit {
	uint64_t paid_until;
};

bool log_limit_allows(struct log_limit *limit, uint64_t now_ns);

#endif
