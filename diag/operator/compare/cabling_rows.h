/* The rows of a cabling plan as they are written, before any name is looked up. */
#ifndef DIAG_OPERATOR_COMPARE_CABLING_ROWS_H
#define DIAG_OPERATOR_COMPARE_CABLING_ROWS_H

#include "diag/operator/compare/port_labels.h"
#include "fabric/link_rate.h"
#include "util/error.h"

#define PLAN_MAX_CABLES 200000

struct plan_end {
	char *name; /* with the adapter, if the row has one; NULL for the far end of a spare port */
	uint64_t guid; /* or 0 */
	struct port_label port;
	char *port_text;      /* as written, if that is more than a number; or NULL */
	bool numbers_adapter; /* on a host, the number says which adapter it is */
	unsigned host_length; /* of the name before the adapter, if a cell gives that; or 0 */
	char *rack;	      /* or NULL */
};

struct plan_row {
	struct plan_end ends[2];
	struct link_rate rate; /* what it leaves out is unknown */
	unsigned mbps;	       /* if it gives a number for the speed */
	unsigned line;	       /* of the file */
	unsigned number;       /* as a spreadsheet counts rows */
	char *cable_id;	       /* or NULL */
	bool may_be_ethernet;  /* it has a label such as swp17, and does not name its network */
	char *flaw; /* of such a row: why it cannot be InfiniBand as it stands; or NULL */
};

struct plan {
	const char *name; /* of the file */
	struct plan_row *rows;
	size_t count, capacity;
	size_t num_foreign; /* rows of Ethernet, power and the like, which are left out */
};

/* Whether @text has the headings, or the bare rows, of a plan. */
bool plan_is_recognised(const char *text);

/* Returns 0, or -1 with the file and line. Either way, end with plan_clear(). */
int plan_read(struct plan *plan, const char *name, const char *text, struct error *err);
void plan_clear(struct plan *plan);

/* Puts the file and @line before what @err says, and returns -1. */
int plan_blame(const struct plan *plan, unsigned line, struct error *err);

#endif
