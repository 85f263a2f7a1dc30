/*
 * Who has which LID. A LID assignment outlives its port's stay in the fabric, so that a host that
 * reboots gets its LID back, and is given to another only when the LIDs run out.
 */
#ifndef SM_SUBNET_LIDS_H
#define SM_SUBNET_LIDS_H

#include "db/records.h"
#include "util/guid_map.h"

struct lid_table;

struct lid_assignment {
	struct lid_record record;
	unsigned rate_mbps; /* of its link when it was last seen; 0 if not since weftd started */
	bool present;
	bool may_be_present; /* its record said so, and this manager has yet to look */
	bool registered;     /* it need not be sent ClientReregister; see sa/reregistration.h */
	bool asked_again;    /* since it was last sent, so the reply to that one does not count */
};

struct lid_rules {
	unsigned lmc; /* for adapters and routers; a switch or a virtual port has one LID */
	int64_t now_ms;
	unsigned limit; /* every LID must be below it */
	unsigned floor; /* LIDs below it may be in use unseen, and are given out last */
	const struct guid_map *shunned; /* so are the LIDs that are keys of this; may be NULL */
	bool afresh;			/* ignore live and stored LIDs */
	const struct port *first; /* the manager's own port, which is served even if LIDs run out */
};

struct lid_table *lid_table_create(void);
void lid_table_destroy(struct lid_table *table);

/* Replaces all LID assignments. Where the records overlap, the later one wins. */
void lid_table_load(struct lid_table *table, const struct lid_record *records, size_t count,
		    int64_t now_ms);

/*
 * Gives each of these end ports a LID assignment: on its live LID if that is valid and no present
 * port has it, else on its stored one, else on a free one. Where two want one LID, the port that
 * carries traffic keeps it. A new virtual port takes over from one that has left its place. A port
 * is left without only if there is none. Reorders @ports.
 */
void lid_table_assign(struct lid_table *table, struct port **ports, size_t count,
		      const struct lid_rules *rules);

/* The port has gone. Its LID assignment is kept, but may be freed by any later assignment. */
void assignment_release(struct lid_table *table, struct lid_assignment *assignment, int64_t now_ms);

/* Notes the port's name and cable. */
void assignment_describe(struct lid_table *table, struct lid_assignment *assignment,
			 const struct port *port);
void lid_record_describe(struct lid_record *record, const struct port *port);

struct lid_assignment *lid_table_find(const struct lid_table *table, uint64_t port_guid);
struct lid_assignment *lid_table_owner(const struct lid_table *table, unsigned lid);

/* Each LID assignment in turn, then NULL; *@cursor starts at 0. */
struct lid_assignment *lid_table_next(const struct lid_table *table, size_t *cursor);

/* A new array, to be freed, of all records. */
size_t lid_table_export(const struct lid_table *table, struct lid_record **records);
/* The same for those ports; the record of one that has no LID assignment has LID 0. */
struct lid_record *lid_table_export_some(const struct lid_table *table, const uint64_t *guids,
					 size_t count);

/* As touch_log_read(), for the GUIDs of the ports whose records have changed or been dropped. */
uint64_t *lid_table_touched(struct lid_table *table, uint64_t *cursor, size_t *count);

/* Those that the last master had, and that are not here now, have left with it. */
void lid_table_date_absences(struct lid_table *table, int64_t now_ms);

/* Whether an end port is in use: Active, or part of a switch with an Active port. */
bool port_carries_traffic(const struct port *port);

static inline unsigned assignment_last_lid(const struct lid_assignment *assignment)
{
	return assignment->record.lid + (1U << assignment->record.lmc) - 1;
}

#endif
