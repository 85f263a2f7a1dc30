/* Events: each is a line in the log and a row in the database. */
#include "sm/core/core.h"

#include <stdarg.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

#define MOST_KINDS 256

static struct event_subject subject_of(const struct port *port)
{
	struct event_subject subject = { .port = -1 };

	if (!port)
		return subject;
	subject.guid = port->node->guid;
	subject.port = port->num ? port->num : -1;
	strncpy(subject.name, port->node->name, sizeof(subject.name) - 1);
	return subject;
}

void journal_record(const struct core *core, const struct event_record *event)
{
	log_message(event->level, "%s", event->message);
	core_post((struct core *)core, CHANGE_EVENT, .event = event);
	store_put_event(core->store, event);
}

void journal(const struct core *core, int level, const char *kind, const struct port *about,
	     const struct port *peer, const char *format, ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_make_printable(message);
	journal_record(core, &(struct event_record){
				     .time_ms = loop_wall_ms(core->loop),
				     .level = level,
				     .kind = kind,
				     .node = subject_of(about),
				     .peer = subject_of(peer),
				     .message = xstrdup(message),
			     });
}

const char *journal_lasting_kind(const char *kind)
{
	static char kinds[MOST_KINDS][32];

	for (size_t i = 0; i < MOST_KINDS; i++) {
		if (!kinds[i][0])
			snprintf(kinds[i], sizeof(kinds[i]), "%s", kind);
		if (!strncmp(kinds[i], kind, sizeof(kinds[i]) - 1))
			return kinds[i];
	}
	return "other";
}
