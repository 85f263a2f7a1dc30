/* What the daemon remembers beside the model. */
#ifndef DB_RECORDS_H
#define DB_RECORDS_H

#include "fabric/node_set.h"

/* An end port's LIDs, kept for it while it is away. Zero it first: it is compared as bytes. */
struct lid_record {
	uint64_t port_guid;
	uint64_t switch_guid; /* where it was last cabled; 0 for a switch, or if there was none */
	int64_t left_ms;      /* when it went away; 0 while it is there */
	uint16_t lid;
	uint8_t lmc;
	uint8_t switch_port;
	bool is_aggregation, is_virtual;
	char name[NODE_DESCRIPTION_MAX + 1];
};

/* Both flags as they are stored and sent. A reader that knows only the first takes neither for a
 * host. */
static inline unsigned lid_record_kind(const struct lid_record *record)
{
	return record->is_virtual ? 2 : record->is_aggregation;
}

static inline void lid_record_set_kind(struct lid_record *record, uint64_t kind)
{
	record->is_aggregation = kind == 1;
	record->is_virtual = kind == 2;
}

/* What has changed in the model and the LID records. If @nodes is all, so is @lids. */
struct state_change {
	const struct fabric *fabric;
	const struct node_set *nodes;
	const struct lid_record *lids; /* one with LID 0 has been dropped */
	size_t num_lids;
};

/* One end of what an event is about. */
struct event_subject {
	uint64_t guid; /* of a node; 0 if there is none */
	int port;      /* -1 for the whole node */
	char name[NODE_DESCRIPTION_MAX + 1];
};

struct event_record {
	int64_t time_ms;
	int level;	  /* LOG_ERR, LOG_WARNING or LOG_INFO */
	const char *kind; /* static */
	struct event_subject node, peer;
	char *message;
};

/* Anything else, as bytes under a name. */
struct blob_record {
	const char *name; /* static */
	void *data;
	size_t size;
};

#endif
