/* What a cabling plan says of the nodes and ports of the model that was built from it. */
#ifndef DIAG_OPERATOR_COMPARE_CABLING_INDEX_H
#define DIAG_OPERATOR_COMPARE_CABLING_INDEX_H

#include "diag/operator/compare/cabling_rows.h"
#include "fabric/health/findings.h"

struct planned_node {
	const struct node *node;
	char *name; /* as the plan first spells it, with the adapter if that tells nodes apart */
	char *host; /* that without the adapter */
	const char *rack;	    /* or NULL */
	const struct plan_row *row; /* the first that names it */
	uint64_t guid;		    /* that the plan gives it, or 0 */
	bool is_named;		    /* the plan gives more than its GUID */
	unsigned namesake;	    /* 0, or its number from 1 among the nodes of this name */
};

/* Start it zeroed. It points into the plan and the model. */
struct plan_index {
	struct guid_map nodes;	      /* by the address of a node */
	struct guid_map rows, labels; /* by that of a port */
	struct findings doubts;	      /* notes on what the plan leaves open */
	size_t num_ethernet; /* rows that the fabric shows to be Ethernet, which are left out */
};

/* @end, which is one of @row's, has been found to mean @port. */
void plan_index_add(struct plan_index *index, const struct plan_row *row,
		    const struct plan_end *end, const struct port *port);

/* Call it after the last row, to tell apart the nodes of @model that the plan names alike. */
void plan_index_finish(struct plan_index *index, const struct fabric *model);
void plan_index_clear(struct plan_index *index);

/* These give NULL for what is not of this plan's model, and if any argument is NULL. */
const struct planned_node *plan_index_node(const struct plan_index *index, const struct node *node);
const struct plan_row *plan_index_row(const struct plan_index *index, const struct port *port);
/* How the plan writes @port, if that is more than a number. */
const char *plan_index_label(const struct plan_index *index, const struct port *port);

/* The length of the host in @name: 4 for "gpu8 mlx5_0", but all of "Server 12". */
size_t plan_host_length(const char *name);

#endif
