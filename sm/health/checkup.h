/*
 * One making of the list of findings, off the loop. What it remembers from one to the next is this
 * JSON, which is stored and replicated. Readers keep the members that they do not know.
 *
 *   lost      for each cable that has gone: its two "ends", and the "time_ms"
 *   downs     for each cable or switch that has gone within an hour: its "ends", and the "times"
 *   open      for each finding but notes, by its id: "since_ms", and once it counts its
 *             "severity", "message", "ends", whether it "is_plain" from the model, and
 *             whether it "is_of_many" nodes, of which those ends are only one
 *   accepted  for each that is: "reason", "by", "time_ms", "until_ms" or 0, and the "severity" and
 *             the number of "nodes" that it had then
 *
 * An end has "guid", "port", "name" and "type": "switch", "host" or "other".
 */
#ifndef SM_HEALTH_CHECKUP_H
#define SM_HEALTH_CHECKUP_H

#include <stdlib.h>

#include "db/records.h"
#include "fabric/health/exam.h"
#include "sm/subnet/problem_list.h"

/* What outlasts a checkup. While one runs, only the job touches it. */
struct recollection {
	json_t *state;
	struct mirror *mirror;
	struct uplink_survey *uplinks;
	struct wiring *wiring;	     /* of the touched nodes, as a checkup last saw it; or NULL */
	struct guid_map rate_counts; /* see check_rates_again() */
	bool saw_fabric;	     /* the last checkup did */
};

struct counted_port {
	struct rise rise; /* of the last hour */
	bool is_alarming, is_silent;
	uint32_t full; /* these two as in struct perf_port */
	float corrected_share;
};

struct checkup {
	struct recollection *recollection;
	struct fabric *fabric; /* the mirror's, like all nodes here */
	struct node_set touched;
	json_t *status; /* what the subsystems add to that reply */
	struct problem_list problems;
	json_t *news;	  /* since the last one: each has a "state" from elsewhere, or a "down" */
	json_t *requests; /* each has a set of "ids", "by", and an "ack" or "undo" */
	struct counted_port *counted;
	size_t num_counted;
	char *database; /* its path */
	int64_t now_ms, started_ms;
	int64_t model_age_ms; /* see subnet_model_age() */
	int64_t sure_ms;      /* see loop_sure_ms() */
	bool sees_fabric;     /* the model is whole, and more than the local port */
	bool is_master, is_observer;
	int64_t monitors_since_ms; /* INT64_MAX if it does not */
	bool is_warm;		   /* for so long that what is not found now is over */

	/* The results. */
	struct exam exam;
	json_t *reply;	  /* to "findings" */
	json_t *counts;	  /* see health_counts() */
	json_t *lines;	  /* see health_problems() */
	size_t num_young; /* errors that may yet pass */
	size_t num_unlogged, num_lines, num_accepted, num_of[SEVERITY_NOTE + 1];
	struct event_record *events;
	size_t num_events, event_capacity;
	json_t *tally;	/* the exam's */
	char *state;	/* as text */
	int64_t due_ms; /* when time alone will change the list; 0 for never */

	/* For the checks. */
	struct node_set scope,
		names_scope; /* the second has whole hosts, and all that lack a name */
	size_t host_cables;
	json_t *problem_lines; /* by the id of each finding that is a subsystem's problem */
	json_t *found;	       /* the set of all ids */
};

void checkup_run(struct checkup *checkup);
void checkup_free(struct checkup *checkup);
void recollection_clear(struct recollection *recollection);

static inline json_t *checkup_recall(const struct checkup *checkup, const char *name)
{
	return json_object_get(checkup->recollection->state, name);
}

/* The list is to be made again by then. */
void checkup_expire(struct checkup *checkup, int64_t time_ms);

/* Whether an earlier checkup has listed it as an error or a warning. */
bool checkup_has_counted(const struct checkup *checkup, const struct finding *finding);

/* Has an event logged. @about is an end, or NULL. Takes over @message. */
void checkup_log(struct checkup *checkup, int level, const char *kind, const json_t *about,
		 const json_t *peer, char *message);

/*
 * mirror.c. The first runs on the loop, and sets the checkup's fabric and touched. @touched must be
 * all, unless both this checkup and the last see the fabric.
 */
void mirror_follow(struct checkup *checkup, const struct fabric *model,
		   const struct node_set *touched);
/* The same, but only with the nodes that excerpt_choose() gives. */
void mirror_follow_briefly(struct checkup *checkup, const struct fabric *model,
			   const struct node_set *touched);
bool mirror_is_excerpt(const struct mirror *mirror);
/* Makes nodes fit to be named. */
void mirror_index(struct checkup *checkup);
/* Once "lost" is up to date. */
void mirror_choose_scope(struct checkup *checkup);
/* Has the exam go on with names_scope. */
void mirror_turn_to_names(struct checkup *checkup);
void mirror_free(struct mirror *mirror);

/*
 * excerpt.c: adds to @changed the nodes that the checkup's input or the lost cables name. Returns a
 * new set of these and their neighbours.
 */
struct node_set excerpt_choose(const struct checkup *checkup, const struct fabric *model,
			       struct node_set *changed);

/* relay.c */
void relay_warnings(struct checkup *checkup);
void relay_problems(struct checkup *checkup);
void relay_managers(struct checkup *checkup);
void relay_requests(struct checkup *checkup);

/* wiring.c: brings "lost" up to date with the fabric, if the checkup sees it. */
void wiring_follow(struct checkup *checkup);
/* These nodes, which it sorts, and the cables among them. */
struct wiring *wiring_of(struct node_set *nodes);
/* Drops the cables that @fabric still has. Adds the ends of the others, and new switches, to @set.
 */
void wiring_keep_changes(struct wiring *wiring, const struct fabric *fabric, struct node_set *set);
void wiring_free(struct wiring *wiring);
/* New objects: an end, and the name under which the cable of two is remembered. */
json_t *wiring_end(uint64_t guid, int port, const char *name, const char *type);
struct line wiring_key(const json_t *ends);

static inline uint64_t end_guid(const json_t *end)
{
	return strtoull(json_text_of(end, "guid"), NULL, 16);
}

/* NULL if its node is gone. */
static inline const struct port *end_port(const struct fabric *fabric, const json_t *end)
{
	return node_port(fabric_find_node(fabric, end_guid(end)), json_number_of(end, "port"));
}

/* losses.c */
void check_losses(struct checkup *checkup);
/* Adds the host that @end belongs to, if it does. @end may be NULL. */
void involve_host(struct finding *finding, const json_t *end);

#endif
