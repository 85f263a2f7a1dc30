/* Gathers the ports on the loop, and writes the new item off it. */
#include "sm/ha/takeover/recorder.h"

#include "sm/ha/role.h"
#include "sm/ha/takeover/compare.h"
#include "sm/ports/pkeys.h"
#include "util/alloc.h"

struct recorder {
	struct ha *ha;
	struct job *job;
	struct policy *base;
	struct found_port *ports;
	struct member_record *groups;
	size_t num_ports, num_groups;
	json_t *item;
	uint64_t cursor;
};

static void clear(struct recorder *recorder)
{
	while (recorder->num_ports)
		key_list_clear(&recorder->ports[--recorder->num_ports].keys);
	free(recorder->ports);
	free(recorder->groups);
	policy_release(recorder->base);
	json_decref(recorder->item);
	*recorder = (struct recorder){ .ha = recorder->ha };
}

static void write_item(void *arg)
{
	struct recorder *recorder = arg;

	recorder->item =
		found_partitions(recorder->base->settings->partitions, recorder->ports,
				 recorder->num_ports, recorder->groups, recorder->num_groups);
}

static void on_written(void *arg)
{
	struct recorder *recorder = arg;
	struct policy_edit edit = { .patch = json_pack("{s:O}", item_name(ITEM_PARTITIONS),
						       recorder->item),
				    .rank = RANK_FOUND,
				    .base = recorder->base };
	struct error unused;

	line_format(&edit.what, "the partitions that %zu more port%s found with",
		    recorder->num_ports, recorder->num_ports == 1 ? " was" : "s were");
	keeper_edit(recorder->ha->keeper, &edit, &unused);
	clear(recorder);
}

static void gather(struct recorder *recorder)
{
	struct node_set touched = subnet_touched(recorder->ha->subnet, &recorder->cursor);
	size_t capacity = 0;

	for_each_node(node, &touched) {
		for_each_port(port, node) {
			const struct key_list *keys =
				is_end_port(port) ? pkeys_unlisted(port) : NULL;
			struct found_port *found;

			if (!keys)
				continue;
			recorder->ports = xgrow(recorder->ports, &capacity, recorder->num_ports + 1,
						sizeof(*found));
			found = &recorder->ports[recorder->num_ports++];
			*found = (struct found_port){ port->guid,
						      key_list_copy(keys->keys, keys->count) };
			found->keys.first = keys->first;
		}
	}
	node_set_clear(&touched);
}

static void on_change(void *self, const struct change *change)
{
	struct recorder *recorder = self;
	struct ha *ha = recorder->ha;
	const struct policy *policy = keeper_latest(ha->keeper);

	/* A sweep vouches for ports without touching them. */
	if (change->kind == CHANGE_SWEEP)
		recorder->cursor = 0;
	if ((change->kind != CHANGE_SWEEP && !(change->kind == CHANGE_CHECKED && change->flag)) ||
	    recorder->job || !core_may_write(ha->core) || !policy ||
	    policy != keeper_in_force(ha->keeper) || policy->settings->partitions->path ||
	    keeper_is_catching_up(ha->keeper))
		return;
	gather(recorder);
	if (!recorder->num_ports)
		return;
	recorder->base = policy_hold(policy);
	recorder->num_groups = sa_list_broadcast_groups(ha->sa, &recorder->groups);
	recorder->job = job_start(ha->core->loop, write_item, on_written, recorder);
}

static bool is_busy(void *arg)
{
	return ((const struct recorder *)arg)->job;
}

struct recorder *recorder_create(struct ha *ha)
{
	static const struct subsystem subsystem = { .on_change = on_change, .is_busy = is_busy };
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->ha = ha;
	core_register(ha->core, &subsystem, recorder);
	return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
	if (recorder->job)
		job_cancel(recorder->job);
	clear(recorder);
	free(recorder);
}
