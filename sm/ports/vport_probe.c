/*
 * Finds out which modifier selects a virtual port's P_Key table, before any key is written there.
 * Reads cannot tell, since all tables may look the same. So a *trial* adds a marker to one block,
 * sees that it has arrived there and nowhere else, and takes it out again. The marker is limited
 * default membership, which every port has anyway.
 *
 * The first trials try both halves of the modifier, until only one passes. Later ones check each
 * index beyond those that have passed, in case the device counts differently.
 */
#include "sm/ports/private.h"

#include <string.h>

#include "util/alloc.h"

#define MARKER	       PKEY_DEFAULT
#define MOST_WITNESSES 7
#define MOST_BLOCKS    4 /* that are tried, from the last one down */

#define NO_KNOWN_PLACE "selects a VPortPKeyTable in no way that weftd knows"

enum trial_step {
	READ_BLOCK,
	WITNESS_BEFORE,
	MARK,
	READ_BACK,
	WITNESS_AFTER,
	UNMARK,
};

/* Another table, in which the marker must not appear. */
struct witness {
	uint32_t modifier;
	uint16_t attribute;
	bool had_marker;
	bool is_sibling; /* the same block of another index */
};

struct trial {
	enum index_place place;
	enum trial_step step;
	unsigned index, block, entry;
	unsigned entries; /* of the table that are in this block */
	uint16_t keys[PKEY_BLOCK_SIZE];
	struct witness witnesses[MOST_WITNESSES];
	unsigned num_witnesses, witness;
	bool is_live, has_failed, has_default_key;
	bool has_spread; /* to a sibling, which no place of the index explains */
};

struct vport_probe {
	struct port *physical;
	struct smp_transaction *transaction; /* NULL between probes */
	enum index_place place;
	enum index_place favourite; /* it alone has passed, but only once */
	unsigned lowest, highest;   /* the indexes that have passed; 0 if none */
	unsigned undecided;	    /* the highest index when both halves last passed throughout */
	unsigned subject;	    /* the index that is being probed */
	unsigned blocks_tried;
	bool tries_index0;
	bool doubts_index0; /* it shows no key, so what passes for index 1 may be the port's own */
	struct trial trial, high; /* the second is the last of INDEX_HIGH */
};

static void on_reply(const struct smp_request *request, const struct smp_reply *reply);

static void submit(struct vport_probe *probe, struct smp_request *request)
{
	request->locate = subnet_locate_port;
	request->done = on_reply;
	request->arg = probe->physical;
	ports_of(probe->physical)->work++;
	probe->transaction = smp_submit(discovery_queue(probe->physical->node), request);
}

static uint32_t modifier_of(const struct trial *trial)
{
	return vport_modifier(trial->place, trial->index, trial->block);
}

static void send_step(struct vport_probe *probe, enum trial_step step)
{
	struct trial *trial = &probe->trial;
	struct smp_request request = { .method = UMAD_METHOD_GET,
				       .attribute = ATTR_VPORT_PKEY_TABLE,
				       .modifier = modifier_of(trial) };

	trial->step = step;
	if (step == WITNESS_BEFORE || step == WITNESS_AFTER) {
		request.attribute = trial->witnesses[trial->witness].attribute;
		request.modifier = trial->witnesses[trial->witness].modifier;
	} else if (step == MARK || step == UNMARK) {
		request.method = UMAD_METHOD_SET;
		trial->keys[trial->entry] = step == MARK ? MARKER : 0;
		pkey_block_encode(trial->keys, request.data);
	}
	submit(probe, &request);
}

static void add_witness(struct trial *trial, uint16_t attribute, uint32_t modifier)
{
	if (attribute == ATTR_VPORT_PKEY_TABLE && modifier == modifier_of(trial))
		return;
	for (unsigned i = 0; i < trial->num_witnesses; i++)
		if (trial->witnesses[i].attribute == attribute &&
		    trial->witnesses[i].modifier == modifier)
			return;
	trial->witnesses[trial->num_witnesses++] =
		(struct witness){ .modifier = modifier, .attribute = attribute };
}

static void add_sibling(struct trial *trial, unsigned index)
{
	trial->witnesses[trial->num_witnesses++] = (struct witness){
		.modifier = vport_modifier(trial->place, index, trial->block),
		.attribute = ATTR_VPORT_PKEY_TABLE,
		.is_sibling = true,
	};
}

/* Where a marker lands if the device ignores a half, takes an index for 0, or writes to all. */
static void choose_witnesses(const struct port *physical, struct trial *trial)
{
	const unsigned halves[] = { trial->block, trial->index };

	add_witness(trial, ATTR_VPORT_PKEY_TABLE, 0);
	add_witness(trial, ATTR_VPORT_PKEY_TABLE, modifier_of(trial) & 0xffff);
	add_witness(trial, ATTR_VPORT_PKEY_TABLE, modifier_of(trial) & 0xffff0000);
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++)
		if (halves[i] * PKEY_BLOCK_SIZE < physical->node->partition_cap)
			add_witness(trial, UMAD_SM_ATTR_PKEY_TABLE, halves[i]);
	/* A device that counts one too high may give one table for the last index and the next. */
	if (trial->index && trial->index < UINT16_MAX)
		add_sibling(trial, trial->index + 1);
	for_each_vport(other, physical) {
		if (vport_index(other) == trial->index)
			continue;
		add_sibling(trial, vport_index(other));
		break;
	}
}

/* The last block is usually empty, and block 0 says most. After those comes a block of index 0. */
static void begin_trial(struct vport_probe *probe, enum index_place place, const struct port *vport)
{
	const struct port *owner = probe->tries_index0 ? probe->physical : vport;
	/* If index 0 has a table of its own, that may be as small as a function's. */
	unsigned size = MAX(MIN(owner->node->partition_cap, vport->node->partition_cap), 1);
	unsigned last = (size - 1) / PKEY_BLOCK_SIZE;
	struct trial *trial = &probe->trial;

	probe->subject = vport_index(vport);
	*trial = (struct trial){ .place = place,
				 .index = owner == vport ? probe->subject : 0,
				 .block = probe->blocks_tried + 1 < MOST_BLOCKS ?
						  last - probe->blocks_tried :
						  0,
				 .is_live = owner != vport || port_is_live(vport) };
	trial->entries = MIN(size - trial->block * PKEY_BLOCK_SIZE, PKEY_BLOCK_SIZE);
	choose_witnesses(probe->physical, trial);
	send_step(probe, READ_BLOCK);
}

static void note_pass(struct vport_probe *probe, enum index_place place, const struct port *vport)
{
	probe->place = place;
	if (probe->doubts_index0) {
		probe->doubts_index0 = false;
		probe->tries_index0 = true;
		probe->blocks_tried = MOST_BLOCKS;
		begin_trial(probe, place, vport);
		return;
	}
	probe->lowest = probe->lowest ? MIN(probe->lowest, probe->subject) : probe->subject;
	probe->highest = MAX(probe->highest, probe->subject);
}

/*
 * A function that restarts fails the right place. The wrong one can pass meanwhile, if the index
 * is low enough to be a block, so then the result must come twice. And if the block is a
 * function's index too, both modifiers name a table, so neither should have failed.
 */
static void note_winner(struct vport_probe *probe, enum index_place place, const struct port *vport)
{
	unsigned size = MAX(vport->node->partition_cap, probe->physical->node->partition_cap);
	const struct port *mirror = vport_find(probe->physical, probe->trial.block);
	unsigned first = probe->trial.index * PKEY_BLOCK_SIZE;

	if (mirror && first < mirror->node->partition_cap) {
		vports_note_surprise(probe->physical, NO_KNOWN_PLACE);
	} else if (probe->favourite == place || first >= size) {
		note_pass(probe, place, vport);
	} else {
		probe->favourite = place;
		begin_trial(probe, INDEX_HIGH, vport);
	}
}

static void judge_both(struct vport_probe *probe, const struct port *vport)
{
	const struct trial *high = &probe->high, *low = &probe->trial;

	if (high->has_failed != low->has_failed) {
		note_winner(probe, low->has_failed ? INDEX_HIGH : INDEX_LOW, vport);
	} else if (probe->tries_index0) {
		probe->undecided = probe->subject;
	} else if (low->has_failed) {
		vports_note_surprise(probe->physical, NO_KNOWN_PLACE);
	} else if (!low->block && high->has_default_key != low->has_default_key) {
		note_pass(probe, high->has_default_key ? INDEX_HIGH : INDEX_LOW, vport);
	} else {
		probe->favourite = INDEX_UNKNOWN;
		probe->tries_index0 = !low->block;
		probe->blocks_tried = low->block ? probe->blocks_tried + 1 : 0;
		begin_trial(probe, INDEX_HIGH, vport);
	}
}

static void end_trial(struct vport_probe *probe)
{
	const struct trial *trial = &probe->trial;
	const struct port *vport = vport_find(probe->physical, probe->subject);

	if (!vport || !vports_are_sure(probe->physical)) {
		/* It has shown nothing, and is made again if need be. */
	} else if (trial->has_spread || (probe->place && trial->has_failed)) {
		vports_note_surprise(probe->physical,
				     "does not keep the P_Keys of its virtual ports apart");
	} else if (probe->place) {
		note_pass(probe, probe->place, vport);
	} else if (trial->place == INDEX_HIGH) {
		probe->high = *trial;
		begin_trial(probe, INDEX_LOW, vport);
	} else {
		judge_both(probe, vport);
	}
	if (probe->transaction)
		return;
	subnet_touch_port(ports_of(probe->physical)->subnet, probe->physical);
	ports_step(probe->physical);
	core_post(ports_of(probe->physical)->core, CHANGE_STATUS);
}

/* Returns whether there is room for the marker. What a former function has left is not kept. */
static bool take_block(struct trial *trial, const uint16_t *keys)
{
	bool has_room = false;

	for (unsigned i = 0; i < trial->entries; i++) {
		bool is_default = (keys[i] & PKEY_NUMBER_MASK) == PKEY_DEFAULT;

		trial->has_default_key |= is_default;
		trial->keys[i] = trial->block || trial->is_live || is_default ? keys[i] : 0;
		if (trial->keys[i] & PKEY_NUMBER_MASK)
			continue;
		trial->entry = i;
		has_room = true;
	}
	return has_room;
}

static void on_reply(const struct smp_request *request, const struct smp_reply *reply)
{
	struct vport_probe *probe = managed_port(request->arg)->probe;
	struct trial *trial = &probe->trial;
	uint16_t keys[PKEY_BLOCK_SIZE] = { 0 };
	bool is_marked;

	probe->transaction = NULL;
	ports_of(probe->physical)->work--;
	if (reply->data)
		pkey_block_decode(reply->data, keys);
	is_marked = keys[trial->entry] == MARKER;
	switch (trial->step) {
	case READ_BLOCK:
		trial->has_failed = !reply->data;
		if (reply->data && take_block(trial, keys))
			send_step(probe, WITNESS_BEFORE);
		else
			end_trial(probe);
		break;
	case WITNESS_BEFORE:
		probe->doubts_index0 |= !trial->witness && trial->index == 1 &&
					!pkey_table_covers(keys, PKEY_BLOCK_SIZE, PKEY_DEFAULT);
		trial->witnesses[trial->witness].had_marker = is_marked;
		send_step(probe, ++trial->witness < trial->num_witnesses ? WITNESS_BEFORE : MARK);
		break;
	case MARK:
		send_step(probe, READ_BACK);
		break;
	case READ_BACK:
		trial->has_failed = !is_marked;
		trial->witness = 0;
		send_step(probe, is_marked ? WITNESS_AFTER : UNMARK);
		break;
	case WITNESS_AFTER:
		is_marked &= !trial->witnesses[trial->witness].had_marker;
		trial->has_failed |= is_marked;
		trial->has_spread |= is_marked && trial->witnesses[trial->witness].is_sibling;
		send_step(probe, ++trial->witness < trial->num_witnesses ? WITNESS_AFTER : UNMARK);
		break;
	case UNMARK:
		end_trial(probe);
		break;
	}
}

static bool has_passed(const struct vport_probe *probe, const struct port *vport)
{
	return vport_index(vport) >= probe->lowest && vport_index(vport) <= probe->highest;
}

/* The highest index says most about the halves, since it is the least likely to be a block. */
static const struct port *choose_subject(const struct vport_probe *probe)
{
	const struct port *subject = NULL;

	for_each_vport(vport, probe->physical)
		if (port_assignment(vport) && !has_passed(probe, vport) &&
		    (!subject || vport_index(vport) > probe->highest))
			subject = vport;
	return subject;
}

bool vport_probe_step(const struct port *vport)
{
	struct managed_port *state = managed_port(physical_of(vport));
	struct vport_probe *probe = state->probe;
	const struct port *subject;

	if (!probe) {
		probe = state->probe = xcalloc(1, sizeof(*probe));
		probe->physical = physical_of(vport);
	}
	if (has_passed(probe, vport) && pkey_table_size(vport))
		return false;
	subject = probe->transaction ? NULL : choose_subject(probe);
	if (subject && (probe->place || vport_index(subject) != probe->undecided)) {
		probe->blocks_tried = probe->undecided = 0;
		probe->favourite = INDEX_UNKNOWN;
		probe->tries_index0 = probe->doubts_index0 = false;
		begin_trial(probe, probe->place ? probe->place : INDEX_HIGH, subject);
	}
	return subject || probe->transaction;
}

bool vport_probe_is_undecided(const struct port *physical)
{
	return managed_port(physical)->probe && managed_port(physical)->probe->undecided;
}

uint32_t vport_pkey_modifier(const struct port *vport, unsigned block)
{
	return vport_modifier(managed_port(physical_of(vport))->probe->place, vport_index(vport),
			      block);
}

void vport_probe_doubt(const struct port *physical)
{
	managed_port(physical)->probe->lowest = managed_port(physical)->probe->highest = 0;
}

void vport_probe_free(struct vport_probe *probe)
{
	if (probe && probe->transaction) {
		smp_cancel(probe->transaction);
		ports_of(probe->physical)->work--;
	}
	free(probe);
}
