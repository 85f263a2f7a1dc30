/*
 * Reads single nodes into tool->seen, for tools that would waste their time on a whole scan.
 * Functions that return int give 0 or -1.
 */
#ifndef DIAG_CLASSIC_SURVEY_H
#define DIAG_CLASSIC_SURVEY_H

#include "diag/classic/target.h"

struct sighting {
	struct smp_route route;
	struct port *arrival; /* where the SMP came in; NULL if there was no sound answer */
};

/* Reads the name and the end port of what is at each route. tool->err tells of a failure. */
int survey(struct tool *tool, struct sighting *sightings, size_t count);

/* Sets @beyond's route to lead out of @port of the node at @from, which has a directed route. */
int survey_aim(struct tool *tool, const struct sighting *from, unsigned port,
	       struct sighting *beyond);

/* The same, and reads what is there. Its arrival is the other end of that port's cable. */
int survey_beyond(struct tool *tool, const struct sighting *from, unsigned port,
		  struct sighting *beyond);

/* Reads the PortInfo of one port of the node at @at. */
int survey_port(struct tool *tool, const struct sighting *at, struct port *port);

/* The stops of a packet. Start it zeroed, and free hops. */
struct trace {
	struct hop {
		unsigned exit; /* the port by which it left the stop before */
		struct sighting at;
	} * hops;
	size_t count, capacity;
	bool force;	  /* go on through ports that are not Active */
	bool met_silence; /* the node after the last hop could not be read */
};

struct hop *trace_add(struct trace *trace, unsigned exit, const struct sighting *at);

/* Follows the forwarding tables from @from to @lid, by directed route. A failure keeps the hops. */
int survey_trace(struct tool *tool, const struct sighting *from, unsigned lid, struct trace *trace);

/* Reads @target, and leaves a directed route to it in @found. */
int survey_target(struct tool *tool, const struct target *target, struct sighting *found);

#endif
