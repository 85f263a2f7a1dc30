/* The differences between two fabrics, each with its place in the plan; as text, JSON and CSV. */
#ifndef DIAG_OPERATOR_COMPARE_WORK_LIST_H
#define DIAG_OPERATOR_COMPARE_WORK_LIST_H

#include <stdio.h>

#include "diag/operator/compare/cabling_rows.h"
#include "fabric/health/findings.h"

/* Start it zeroed. */
struct work_list {
	struct findings findings;
	struct guid_map places; /* by the address of a finding: a JSON array */
};

struct work_end {
	const char *name, *rack; /* NULL if there is none */
	unsigned port;		 /* or 0 */
};

/* Adds a cable, port or node to those that @finding sends someone to. @row may be NULL. */
void work_list_add_place(struct work_list *list, const struct finding *finding,
			 const struct plan_row *row, const struct work_end ends[2]);

void work_list_clear(struct work_list *list);

/*
 * findings_to_json(), where each also has "places": [{row, cable_id, rack, node, port, peer_rack,
 * peer, peer_port}]. What is not known is null.
 */
json_t *work_list_to_json(struct work_list *list);

/* findings_print(), after ending each message with its rows, racks and cable ids. Call it last. */
void work_list_print(struct work_list *list, size_t most);

/* Headings, and a row for each finding. A cell lists what differs among its places. */
void work_list_write_csv(FILE *out, struct work_list *list);

#endif
