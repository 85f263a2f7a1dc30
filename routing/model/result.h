/* What a run of routing gives: tables, the order of writing them, and a history. */
#ifndef ROUTING_MODEL_RESULT_H
#define ROUTING_MODEL_RESULT_H

#include "routing/model/job.h"
#include "routing/model/tables.h"

/* What one run passes to the next, as bytes to store. Damaged or foreign ones are ignored. */
struct route_history {
	void *data;
	size_t size;
};

/* An entry of an unwritable switch that may have @port instead: its write got no reply. */
struct route_doubt {
	uint32_t sw;
	uint16_t lid;
	uint8_t port;
};

struct route_doubts {
	struct route_doubt *list;
	size_t count, capacity;
};

/* One write of one block. Bit n of a mask is LID 64 * block + n; other entries stay as they are. */
struct route_step {
	uint64_t take; /* entries that get their new value */
	uint64_t drop; /* entries that become LFT_NO_PORT for now */
	uint32_t sw;
	uint16_t block;
};

/* Steps that are safe in any order, once all earlier waves are written. No block occurs twice. */
struct route_wave {
	size_t first_step, num_steps;
	bool before_cables; /* only the first: to be written before inactive cables are let in */
	bool drain;	    /* first let packets that follow older entries leave the fabric */
	bool paced;	    /* moves only working routes, so there is no hurry */
};

/*
 * An unwritable switch has no steps. Its new LFT differs from the installed one only where nothing
 * else would do, and routes keep away from those entries if they can.
 */
enum route_extent {
	ROUTE_ALL_STEPS,
	ROUTE_SOME_STEPS, /* the others are not safe before an unwritable switch has changed */
	ROUTE_NO_STEPS,	  /* none is, and neither is letting an inactive cable in */
};

struct route_result {
	struct route_tables *tables; /* with LFTs as long as the installed ones, if any */
	/*
	 * From the installed tables to the new. Switches whose installed LFT is empty get their
	 * whole table first, before their cables carry anything, and as a rule have no steps.
	 */
	struct route_step *steps;
	struct route_wave *waves;
	size_t num_steps, num_waves;
	enum route_extent extent;
	struct route_history history;
	/* What balance to expect. The second and third rest on the history. */
	bool is_balanced;  /* from scratch, or rebalanced */
	bool is_restored;  /* all entries are back as they were from scratch */
	bool was_balanced; /* once, by Weft, and no entry waits for a lost cable */
	bool has_blank_switch;
	bool is_incremental;	   /* the verifier had to follow only the entries that change */
	bool has_gained;	   /* a cable, or a host in a new place */
	bool tree_fits_throughout; /* so multicast need not wait for the waves */
	/*
	 * By index in graph->ports: one spanning tree of the switches. Any part of it is free of
	 * credit loops together with the tables, on SL 0 if the engine uses VLs. First remove the
	 * multicast branches that are off its lasting part, then write the waves, then add
	 * branches.
	 */
	bool *tree, *lasting_tree;
	struct route_vls *vls;	/* see vls.h; NULL if one VL is enough */
	bool *sl_changed;	/* the same */
	struct job_pace *paces; /* by job of the request, or NULL */
	size_t num_paces;
	const char *engine; /* static */
	char warning[256];  /* what the operator should know about these tables, or "" */
};

#endif
