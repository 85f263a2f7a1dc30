/* What a command has found, printed worst first as a few lines of text or whole as JSON. */
#ifndef FABRIC_HEALTH_FINDINGS_H
#define FABRIC_HEALTH_FINDINGS_H

#include <jansson.h>

#include "fabric/fabric.h"
#include "util/macros.h"

enum severity {
	SEVERITY_ERROR,	  /* traffic is lost, or can be at any moment */
	SEVERITY_WARNING, /* it flows, but not as it should */
	SEVERITY_NOTE,	  /* worth knowing, and may be intended: no effect on the exit status */
};

struct finding {
	enum severity severity;
	const char *kind; /* a public name; must outlast the report */
	char *message;
	char *advice;  /* or NULL */
	double weight; /* among those of its kind, the heaviest comes first */
	json_t *cables, *nodes;
	json_t *hosts; /* an object with a member for the name of each host that it touches */
	/* With the kind, it tells this finding from others, and lasts as long as the fault does. */
	uint64_t subject;
	int64_t since_ms; /* 0 if it is not known */
	json_t *accepted; /* {reason, by, until}, or NULL */
	/* Private. */
	const json_t *origin;
	size_t rank;
};

/* Start it zeroed. Kinds of one severity are listed in the order in which they first appeared. */
struct findings {
	struct finding **items;
	size_t count, capacity;
};

void findings_clear(struct findings *report);

/* @about is the cable, lone port or (as port 0) node that the finding is about; or NULL. */
struct finding *findings_add(struct findings *report, enum severity severity, const char *kind,
			     const struct port *about, const char *format, ...) PRINTF_LIKE(5, 6);

/* What a finding about this cable, lone port or node has as its subject. */
uint64_t finding_subject_of(const struct port *about);

struct finding_id {
	char text[11];
};

struct finding_id finding_id(const struct finding *finding);

/* Removes and frees those that @drops takes. */
void findings_drop(struct findings *report, bool (*drops)(const struct finding *finding, void *arg),
		   void *arg);

const char *severity_name(enum severity severity);

void finding_append(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
void finding_advise(struct finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);

/* Makes advice of the "; what to do" with which weftd and discovery end their lines. */
void finding_split_advice(struct finding *finding);

/* Adds one more cable or node to those that it is about. */
void finding_involve(struct finding *finding, const struct port *about);

/* For the item at @index of @count in a sentence: whether to append it, after what goes before. */
bool finding_list_next(struct finding *finding, size_t index, size_t count);

/* These leave out the findings that are accepted, and so does findings_print(). */
size_t findings_count(const struct findings *report, enum severity severity);
bool findings_have(const struct findings *report, const char *kind);

/* Whether it holds more than notes. */
bool findings_is_bad(const struct findings *report);

/* Starts each line with its kind or else its severity, and shows @most of a kind, or fewer notes; 0
 * for all. */
void findings_print(struct findings *report, bool by_kind, size_t most);

/* [{id, severity, kind, message, advice, since, cables, nodes, hosts, accepted}], worst first. */
json_t *findings_to_json(struct findings *report);

/* Adds one of those. @json must outlast the report. */
struct finding *findings_add_json(struct findings *report, const json_t *json);

#endif
