/* Reads from the devices of a scanned fabric what a scan leaves out. It writes nothing. */
#ifndef DIAG_OPERATOR_COMMON_READBACK_H
#define DIAG_OPERATOR_COMMON_READBACK_H

#include "fabric/health/exam.h"
#include "mad/session.h"

/* A Get for the agent that answers for @port. */
struct smp_question readback_question(const struct port *port, uint16_t attribute,
				      uint32_t modifier);

/* Whether more than SMPs get to @end. Anything else travels by LID, and only over Active links. */
bool readback_is_in_service(const struct port *end);

/* A switch drops whatever is above its LinearFDBTop, no matter what the table holds there. */
unsigned readback_lids_forwarded(const struct node *node);

/*
 * A new array, to be freed, with the counters of each of the external @ports. One that cannot be
 * asked or does not answer offers none, and @err then says how many those are and why. NULL if the
 * local port cannot ask at all.
 */
struct pma_counters *readback_counters(struct mad_session *session, const struct fabric *fabric,
				       const struct port *const *ports, size_t count,
				       struct error *err);

/* Fills each table from its port. */
void readback_pkeys(struct mad_session *session, struct pkey_table *tables, size_t count);

/* The forwarding tables of all switches. */
struct held_tables {
	uint8_t **lfts; /* by node index; NULL for an adapter, or if any block cannot be read */
	size_t num_lfts;
};

/* Shows its progress. Rows reach the highest LID in use. */
void readback_tables(struct mad_session *session, const struct fabric *fabric,
		     struct held_tables *tables);
void held_tables_clear(struct held_tables *tables);

/* Two path_lookup functions: in a struct held_tables, and by asking through a session. */
int held_tables_entry(const struct node *node, unsigned lid, void *tables);
int readback_entry(const struct node *node, unsigned lid, void *session);

#endif
