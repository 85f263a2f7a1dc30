/* Counts each port's resets, and gives all of them one deadline. */
#include "sm/subnet/resets.h"

#include "fabric/names.h"
#include "sm/subnet/private.h"
#include "util/alloc.h"

/* An adapter that forgets its MTU or VLs at each reset must come up all the same. */
#define RESETS_MAX 3

/* Optical links can take most of this to train. */
#define TRAINING_SECONDS 60

/* The Set may be lost or refused, so a link that goes down later than this has failed. */
#define GOING_DOWN_SECONDS 15

struct reset {
	uint64_t guid;
	unsigned count;
	bool is_on_own_link; /* so the reset is itself what drops the model */
	bool may_be_lost;    /* the last one */
	struct label label;
};

struct resets {
	struct subnet *subnet;
	struct guid_map by_guid;
	struct timer deadline;
	struct guid_map expected_down; /* by link_key(): the second from which it is not */
};

static void clear(struct resets *resets)
{
	struct reset *reset;

	for (size_t cursor = 0; (reset = guid_map_next(&resets->by_guid, &cursor));)
		free(reset);
	guid_map_clear(&resets->by_guid);
	timer_stop(&resets->deadline);
}

static void give_up(void *arg)
{
	struct resets *resets = arg;
	struct subnet *subnet = resets->subnet;
	const struct reset *reset;

	for (size_t cursor = 0; (reset = guid_map_next(&resets->by_guid, &cursor));) {
		const struct port *port = fabric_find_port(subnet->fabric, reset->guid);

		if (!port || !port->peer)
			journal(subnet->core, LOG_WARNING, "link_down", port, NULL,
				"the link of %s has not come back %d s after weftd reset it; check its cable and its host",
				reset->label.text, TRAINING_SECONDS);
	}
	clear(resets);
	core_post(subnet->core, CHANGE_STATUS);
}

struct resets *resets_create(struct subnet *subnet)
{
	struct resets *resets = xcalloc(1, sizeof(*resets));

	resets->subnet = subnet;
	timer_init(&resets->deadline, subnet->core->loop, give_up, resets);
	return resets;
}

void resets_destroy(struct resets *resets)
{
	clear(resets);
	guid_map_clear(&resets->expected_down);
	free(resets);
}

bool resets_begin(struct resets *resets, const struct port *port)
{
	const struct port *sm_port = resets->subnet->fabric->sm_port;
	struct reset *reset = guid_map_get(&resets->by_guid, port->guid);

	if (!reset) {
		reset = xmalloc(sizeof(*reset));
		*reset = (struct reset){ .guid = port->guid, .label = port_label(port) };
		guid_map_put(&resets->by_guid, port->guid, reset);
	}
	/* The Set that resets a link also gives the port its LID. */
	if (reset->may_be_lost && port->info.lid != port_assignment(port)->record.lid)
		reset->count--;
	reset->may_be_lost = false;
	if (reset->count == RESETS_MAX)
		return false;
	reset->count++;
	reset->is_on_own_link = port == sm_port || port->peer == sm_port;
	timer_start(&resets->deadline, TRAINING_SECONDS * NS_PER_SEC);
	return true;
}

void resets_end(struct resets *resets, const struct port *port)
{
	struct reset *reset = guid_map_get(&resets->by_guid, port->guid);

	if (!reset)
		return;
	guid_map_remove(&resets->by_guid, port->guid);
	free(reset);
}

static uintptr_t seconds_now(const struct resets *resets)
{
	return loop_now(resets->subnet->core->loop) / NS_PER_SEC;
}

void resets_expect_down(struct resets *resets, const struct port *port)
{
	uintptr_t until = seconds_now(resets) + GOING_DOWN_SECONDS;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	guid_map_put(&resets->expected_down, link_key(port, port->peer), (void *)until);
}

bool resets_note_down(struct resets *resets, const struct port *port, const struct port *peer)
{
	uintptr_t until = (uintptr_t)guid_map_get(&resets->expected_down, link_key(port, peer));

	guid_map_remove(&resets->expected_down, link_key(port, peer));
	return seconds_now(resets) < until;
}

void resets_note_cancelled(struct resets *resets)
{
	struct reset *reset;

	for (size_t cursor = 0; (reset = guid_map_next(&resets->by_guid, &cursor));)
		reset->may_be_lost = !reset->is_on_own_link;
}

bool resets_cover(const struct resets *resets, const struct node *node)
{
	for_each_external_port(port, node)
		if (port->guid && guid_map_get(&resets->by_guid, port->guid))
			return true;
	return false;
}

bool resets_are_pending(const struct resets *resets)
{
	return resets->by_guid.count;
}
