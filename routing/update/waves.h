/* Gathers changes of single entries into writes of blocks, and those into waves. */
#ifndef ROUTING_UPDATE_WAVES_H
#define ROUTING_UPDATE_WAVES_H

#include "routing/model/result.h"

/* In the order of writing, after the drops. */
enum urgency {
	URGENT_FOR_HOSTS = 1,
	URGENT_OTHERWISE,
	PACED,
};

/*
 * When an entry is written among those of its urgency. Turns count up in ones, and each multiple of
 * TURN_DRAIN comes only when the packets that follow earlier entries have left the fabric.
 */
#define TURN_DRAIN (UINT64_C(1) << 24)

struct waves;

struct waves *waves_create(uint32_t num_switches);

/* Entries must come block by block. */
void waves_add_take(struct waves *waves, uint32_t sw, unsigned lid, enum urgency urgency,
		    uint64_t turn);
void waves_add_drop(struct waves *waves, uint32_t sw, unsigned lid, bool drain_after);
/* One that must be written before inactive cables are let in. Add these first, in any order. */
void waves_add_early_drop(struct waves *waves, uint32_t sw, unsigned lid);

/*
 * What is added from now on comes after all that was, once its packets have left the fabric.
 * Returns how many drains the stage that ends has cost, with that one.
 */
uint64_t waves_next_stage(struct waves *waves);

/* Hands the steps and waves to @result, in place of any that it has, and frees @waves. */
void waves_finish(struct waves *waves, struct route_result *result);

#endif
