/* Finds the nodes and the port of a fabric that one end of a plan's row may mean. */
#ifndef DIAG_OPERATOR_COMPARE_CABLING_LOOKUP_H
#define DIAG_OPERATOR_COMPARE_CABLING_LOOKUP_H

#include "diag/operator/compare/adapter_aliases.h"
#include "diag/operator/compare/cabling_rows.h"

/* It points into itself, so it cannot be copied. */
struct choice {
	const struct plan_end *end;
	struct node *only;
	struct node *const *nodes;
	size_t count;		/* 0 for a node that is only planned */
	unsigned port;		/* its number in the fabric, or 0 if the row leaves it open */
	bool is_host;		/* the name is of a host, and the nodes are its adapters */
	char alias[ALIAS_SIZE]; /* with is_host: what the row calls the adapter, or "" */
	char name[300]; /* for a node that is only planned, with the adapter or chip that the port
			   implies */
};

/*
 * @reference may be NULL. Where labels have two readings, the one under which more of the plan's
 * cables are in place holds for all rows, so that a cable in the wrong port is still found. Where
 * that does not settle what the plan calls a host's adapters, a note is added to @doubts.
 */
struct plan_lookup *plan_lookup_create(const struct plan *plan, const struct fabric *reference,
				       struct findings *doubts);
void plan_lookup_destroy(struct plan_lookup *lookup);

/*
 * Whether @row may be Ethernet, and no row shows that its switch is InfiniBand: by being, or
 * leading to, a switch or a named adapter of the reference. Without one, only rows with a flaw are.
 */
bool plan_row_is_ethernet(const struct plan_lookup *lookup, const struct plan_row *row);

/* Returns 0, or -1 if the label fits no port of the node, or two and nothing says which. */
int plan_look_up(const struct plan_lookup *lookup, const struct plan_end *end,
		 struct choice *choice, struct error *err);

/* Whether @node may have more ports than the reference, which is then a listing, gives it. */
bool plan_may_exceed(const struct plan_lookup *lookup, const struct node *node);

/* The one port that @choice may mean and that is cabled to what @other may mean; or NULL. */
const struct port *cabled_as_planned(const struct choice *choice, const struct choice *other);

/* Equal for names that differ only in case, or in how many blanks there are. */
uint64_t plan_name_key(const char *text, size_t length);

#endif
