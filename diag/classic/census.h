/* The counters of all ports in a scope, read and cleared in a few large batches. */
#ifndef DIAG_CLASSIC_CENSUS_H
#define DIAG_CLASSIC_CENSUS_H

#include "diag/classic/scope.h"

/* A switch, or one port of an adapter or router: whatever has a performance agent of its own. */
struct station {
	const struct port *end;
	struct pma_agent agent;
	/* Of a switch, its sum over PMA_ALL_PORTS; of an adapter, its port. */
	struct pma_question *first;
	/* Of a switch whose ports were read one by one. */
	struct pma_question *ports;
	size_t num_ports;
};

/* Start it zeroed, and end with census_free(). Stations are in the order of the scope. */
struct census {
	struct station *stations;
	size_t count;
	struct pma_question *firsts, *ports;
};

/*
 * Reads the ports of a switch only if it cannot sum them or @worth_a_look says so of the sum.
 * @find_sls asks the SA for each agent's SL first. Returns 0 or -1.
 */
int census_take(struct tool *tool, const struct scope *scope, bool find_sls,
		bool (*worth_a_look)(const struct pma_counters *sum, void *arg), void *arg,
		struct census *census);

/* Clears what was read, and returns how many agents failed to. */
size_t census_clear(struct tool *tool, struct census *census, bool errors, bool traffic,
		    bool with_details);

void census_free(struct census *census);

static inline bool pma_answered(const struct pma_question *question)
{
	return !question->error && !question->status;
}

#endif
