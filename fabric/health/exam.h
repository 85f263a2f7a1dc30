/* One examination of a fabric, by weftd or by weft doctor, and the checks that need only a model.
 */
#ifndef FABRIC_HEALTH_EXAM_H
#define FABRIC_HEALTH_EXAM_H

#include "fabric/counters.h"
#include "fabric/health/findings.h"
#include "fabric/health/wording.h"
#include "fabric/link_rate.h"
#include "fabric/node_set.h"

#define TWO_MASTERS_ADVICE "Give them the same sm_key, or stop all but one."
#define UNROUTED_ADVICE \
	"A weftd master mends this when its audit gets there. Otherwise, or to have it mended now, restart the master."
#define SILENT_ADVICE "Check its driver, its firmware and its M_Key; or reboot it."

/* Start it zeroed but for the fabric, on which wording_prepare() must have run. */
struct exam {
	const struct fabric *fabric;
	struct link_rate wanted; /* of every cable; what is not asked for is unknown */
	struct findings report;
	struct guid_map explained; /* by address: ports whose state a finding accounts for */
	bool unmanaged;		   /* there is no master, so little else is worth saying */
	json_t *tally; /* NULL; or an object, which has the number of findings of a kind limited */
	/* NULL; or the only nodes that need examining, and where to note those that will next time.
	 */
	const struct node_set *scope;
	struct node_guids *suspects;
};

static inline struct node_set exam_scope(const struct exam *exam)
{
	return exam->scope ? *exam->scope :
			     (struct node_set){ .nodes = exam->fabric->nodes,
						.num_nodes = exam->fabric->num_nodes };
}

/* A check that walks the scope calls it for each node at fault, even if it does not report that. */
static inline void exam_suspect(struct exam *exam, const struct node *node)
{
	if (exam->suspects)
		node_guids_add(exam->suspects, node);
}

/*
 * What is wrong with a whole fabric would be tens of thousands of findings. Checks of single ports
 * ask this first, and exam_report_rest() adds one finding for each kind that has been left out.
 */
bool exam_has_room(struct exam *exam, enum severity severity, const char *kind);
/* Its two halves, for a check that knows how many findings it has. The second needs a tally. */
bool exam_is_full(const struct exam *exam, enum severity severity, const char *kind);
void exam_count(struct exam *exam, enum severity severity, const char *kind, size_t count);
void exam_report_rest(struct exam *exam);

static inline void exam_clear(struct exam *exam)
{
	findings_clear(&exam->report);
	guid_map_clear(&exam->explained);
	json_decref(exam->tally);
	exam->tally = NULL;
}

/* Port 0 stands for all of a node. */
static inline void exam_explain(struct exam *exam, const struct port *port)
{
	guid_map_put(&exam->explained, (uintptr_t)port, (void *)port);
}

static inline bool exam_has_explained(const struct exam *exam, const struct port *port)
{
	return guid_map_get(&exam->explained, (uintptr_t)port) ||
	       guid_map_get(&exam->explained, (uintptr_t)port->node->ports);
}

/* One end of each cable, the same in every run, and a switch's if it has one. */
static inline bool is_listed_end(const struct port *port)
{
	const struct node *near = port->node, *far = port->peer->node;

	if (node_is_switch(near) != node_is_switch(far))
		return node_is_switch(near);
	return near == far ? port->num <= port->peer->num : near->guid < far->guid;
}

/* Each cable once, by the end that cable_start() gives. */
#define for_each_cable(port, fabric)                      \
	for_each_node(port##_node, fabric)                \
		for_each_external_port(port, port##_node) \
			if ((port)->peer && is_listed_end(port))

/* A check says nothing of a port that an earlier one has explained, so causes come first. */

/* nodes.c */
void check_lids(struct exam *exam);
void check_followers(struct exam *exam, const struct port *master);
void check_names(struct exam *exam);
/* The caller adds the advice. */
struct finding *report_silent(struct exam *exam, const struct port *end, const char *how);

/* links.c */
void check_empty_ports(struct exam *exam);
void check_states(struct exam *exam);

/* rates.c */
void check_rates(struct exam *exam);
/*
 * The same for a fabric in which only @touched has changed. All of its cables may be too slow, so
 * they are counted in @counts, which starts empty, and examined only as far as they are listed.
 */
void check_rates_again(struct exam *exam, struct guid_map *counts, const struct node_set *touched);
void rate_counts_clear(struct guid_map *counts);

/* rails.c */
void check_rails(struct exam *exam);
/* Adds the adapters on @leaf that are not of its rail. The scope needs all leaves of their hosts.
 */
void rails_find_strays(const struct node *leaf, struct node_set *strays);

/* errors.c: how much a port's counters have risen in some @period. */
struct rise {
	const struct port *port;
	uint64_t count[NUM_COUNTERS];
};

uint64_t sum_of_kind(const uint64_t count[NUM_COUNTERS], enum counter_kind kind);
struct finding *report_counts(struct exam *exam, enum severity severity, const char *kind,
			      const struct rise *rise, const char *period);
/* @counters has a bit for each that is full. */
void report_full(struct exam *exam, const struct port *port, uint32_t counters);
void report_rise(struct exam *exam, const struct rise *rise, bool alarming, const char *period);
/* FEC has corrected this many blocks for each bit on the link. Above this, few are to spare. */
#define FEC_STRAIN 1e-5
void report_corrections(struct exam *exam, const struct port *port, double share);

/* pkeys.c: @tables are those of adapters, and of switch ports that enforce theirs. */
struct pkey_table {
	const struct port *port;
	uint16_t *keys; /* to be freed: the entries in use; NULL if the table cannot be read */
	size_t count;
	uint16_t index0; /* its first entry, even if that is not in use */
};

void check_pkeys(struct exam *exam, const struct pkey_table *tables, size_t count);

#endif
