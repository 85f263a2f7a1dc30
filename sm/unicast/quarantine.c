/* Hold-down with exponential back-off for cables between switches. */
#include "sm/unicast/quarantine.h"

#include <string.h>

#include "sm/unicast/cable.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

#define BLOB "quarantine"

#define MS_PER_SEC 1000

/* Reseating a cable or rebooting a switch once or twice costs nothing. */
#define FREE_FAILURES	      2
#define FIRST_FAILURE_HOLD_MS 5000
#define MAX_DOUBLINGS	      6
/* Errors are seen only when counters are read, so quiet means at least this many readings. */
#define QUIET_READINGS	    2
#define FIRST_ERROR_HOLD_MS 60000
/* A cable that stays in service for this long starts afresh. */
#define FORGET_AFTER_MS 600000

struct suspect {
	struct cable cable;
	char counter[40];	       /* whose errors began the last hold; "" if failures did */
	uint8_t failures, error_holds; /* both stop counting at the longest hold */
	bool held;		       /* until review() finds the hold over */
	int64_t hold_ms;
	int64_t noted_ms;      /* the last offence, by the loop's clock */
	int64_t noted_wall_ms; /* the same, for storage */
};

struct quarantine {
	struct routes *routes;
	struct guid_map suspects;
	struct timer review;
	uint64_t changes, stored;
};

static struct quarantine *quarantine_of(const struct routes *routes)
{
	return routes->quarantine;
}

static int64_t now_ms(const struct quarantine *quarantine)
{
	return (int64_t)(loop_now(quarantine->routes->core->loop) / NS_PER_MS);
}

static uint64_t key_of(uint64_t guid_a, unsigned port_a, uint64_t guid_b, unsigned port_b)
{
	return (cable_end_key(guid_a, port_a) + cable_end_key(guid_b, port_b)) | 1;
}

static uint64_t key_of_cable(const struct cable *cable)
{
	return key_of(cable->ends[0].guid, cable->ends[0].port, cable->ends[1].guid,
		      cable->ends[1].port);
}

/* Negative once the hold is over. */
static int64_t ms_left(const struct quarantine *quarantine, const struct suspect *suspect)
{
	return suspect->noted_ms + suspect->hold_ms - now_ms(quarantine);
}

/* Not by the clock: the routing graph must change only when release() asks for new routes. */
static bool is_held(const struct quarantine *quarantine, const struct suspect *suspect)
{
	return quarantine->routes->core->config->quarantine && suspect->held;
}

static int compare_suspects(const void *a, const void *b)
{
	const struct cable_end *x = (*(struct suspect *const *)a)->cable.ends;
	const struct cable_end *y = (*(struct suspect *const *)b)->cable.ends;

	return x->guid != y->guid ? (x->guid > y->guid) - (x->guid < y->guid) : x->port - y->port;
}

/* A new array that ends with NULL, in a steady order. */
static struct suspect **list_suspects(const struct guid_map *suspects)
{
	struct suspect **list = xcalloc(suspects->count + 1, sizeof(*list));
	size_t count = 0;

	for (size_t cursor = 0; (list[count] = guid_map_next(suspects, &cursor));)
		count++;
	qsort(list, count, sizeof(*list), compare_suspects);
	return list;
}

static void free_suspects(struct guid_map *suspects)
{
	struct suspect *suspect;

	for (size_t cursor = 0; (suspect = guid_map_next(suspects, &cursor));)
		free(suspect);
	guid_map_clear(suspects);
}

static void export(void *arg, struct packer *out)
{
	struct routes *routes = arg;
	struct suspect **list = list_suspects(&quarantine_of(routes)->suspects);

	for (struct suspect **each = list; *each; each++) {
		const struct suspect *suspect = *each;

		if (!suspect->hold_ms)
			continue;
		pack_number(out, true, 1);
		cable_pack(out, &suspect->cable);
		pack_text(out, suspect->counter);
		pack_number(out, suspect->failures, 1);
		pack_number(out, suspect->error_holds, 1);
		pack_number(out, suspect->hold_ms, 4);
		pack_number(out, suspect->noted_wall_ms, 6);
	}
	pack_number(out, false, 1);
	free(list);
}

static int import(void *arg, struct unpacker *in, struct error *err)
{
	struct quarantine *quarantine = quarantine_of(arg);
	struct guid_map suspects = { 0 };

	while (unpack_number(in, 1)) {
		struct suspect *suspect = xcalloc(1, sizeof(*suspect));

		cable_unpack(in, &suspect->cable);
		unpack_text(in, suspect->counter, sizeof(suspect->counter));
		text_make_printable(suspect->counter);
		suspect->failures = unpack_number(in, 1);
		suspect->error_holds = unpack_number(in, 1);
		suspect->hold_ms = (int64_t)unpack_number(in, 4);
		suspect->noted_wall_ms = (int64_t)unpack_number(in, 6);
		suspect->noted_ms =
			now_ms(quarantine) -
			MAX(loop_wall_ms(quarantine->routes->core->loop) - suspect->noted_wall_ms,
			    0);
		suspect->held = ms_left(quarantine, suspect) > 0;
		free(guid_map_get(&suspects, key_of_cable(&suspect->cable)));
		guid_map_put(&suspects, key_of_cable(&suspect->cable), suspect);
	}
	if (in->failed) {
		free_suspects(&suspects);
		return error_set(err, "the list of quarantined cables is damaged");
	}
	free_suspects(&quarantine->suspects);
	quarantine->suspects = suspects;
	quarantine->changes++;
	timer_start(&quarantine->review, 0);
	return 0;
}

static uint64_t changes(void *arg)
{
	struct routes *routes = arg;

	return quarantine_of(routes)->changes;
}

static const struct replicated_section quarantine_section = {
	.name = BLOB,
	.changes = changes,
	.export = export,
	.import = import,
};

static void save(struct quarantine *quarantine)
{
	struct packer out = { 0 };

	if (quarantine->stored == quarantine->changes)
		return;
	quarantine->stored = quarantine->changes;
	export(quarantine->routes, &out);
	store_put_blob(quarantine->routes->core->store, BLOB, out.data, out.size);
	free(out.data);
}

static void release(struct quarantine *quarantine, struct suspect *suspect)
{
	struct routes *routes = quarantine->routes;

	suspect->held = false;
	if (!core_may_write(routes->core))
		return;
	journal(routes->core, LOG_INFO, "quarantine_ended",
		cable_end_find(&suspect->cable.ends[0], subnet_fabric(routes->subnet)),
		cable_end_find(&suspect->cable.ends[1], subnet_fabric(routes->subnet)),
		"%s has been quiet for %" PRId64 " s and may carry routes again",
		cable_label(&suspect->cable).text, suspect->hold_ms / MS_PER_SEC);
	routes_request(routes, 0);
}

/* Ends the holds that are over, forgets old offences, and comes back when the next is due. */
static void review(void *arg)
{
	struct quarantine *quarantine = arg;
	struct suspect **list = list_suspects(&quarantine->suspects);

	for (struct suspect **each = list; *each; each++) {
		struct suspect *suspect = *each;
		int64_t left = ms_left(quarantine, suspect);

		if (suspect->held && left <= 0)
			release(quarantine, suspect);
		left += left > 0 ? 0 : FORGET_AFTER_MS;
		if (left > 0) {
			timer_start_within(&quarantine->review, left * NS_PER_MS);
			continue;
		}
		quarantine->changes += suspect->hold_ms > 0;
		guid_map_remove(&quarantine->suspects, key_of_cable(&suspect->cable));
		free(suspect);
	}
	free(list);
	save(quarantine);
}

/* NULL for a cable that is never quarantined. */
static struct suspect *accuse(struct routes *routes, const struct port *a, const struct port *b)
{
	struct guid_map *suspects = &quarantine_of(routes)->suspects;
	struct suspect *suspect;
	uint64_t key;

	if (!routes->core->config->quarantine || !core_may_write(routes->core) || !b ||
	    !node_is_switch(a->node) || !node_is_switch(b->node))
		return NULL;
	key = key_of(a->node->guid, a->num, b->node->guid, b->num);
	suspect = guid_map_get(suspects, key);
	if (!suspect) {
		suspect = xcalloc(1, sizeof(*suspect));
		suspect->cable = cable_between(a, b);
		guid_map_put(suspects, key, suspect);
	}
	return suspect;
}

/* A hold that has longer to run stays as it is. Returns whether one has begun. */
static bool hold(struct quarantine *quarantine, struct suspect *suspect, int64_t ms,
		 const char *counter)
{
	bool begins = ms && !suspect->held;

	if (!suspect->held || ms >= ms_left(quarantine, suspect)) {
		suspect->hold_ms = MIN(ms, UINT32_MAX);
		suspect->noted_ms = now_ms(quarantine);
		suspect->noted_wall_ms = loop_wall_ms(quarantine->routes->core->loop);
		snprintf(suspect->counter, sizeof(suspect->counter), "%s", counter);
	}
	suspect->held |= begins;
	quarantine->changes += suspect->held;
	timer_start_within(&quarantine->review, NS_PER_SEC / 10);
	return begins;
}

static int64_t doubled(int64_t ms, unsigned times)
{
	return ms << MIN(times, MAX_DOUBLINGS);
}

void quarantine_note_failure(struct routes *routes, const struct port *a, const struct port *b)
{
	struct suspect *suspect = accuse(routes, a, b);
	int64_t ms = 0;

	if (!suspect)
		return;
	if (suspect->failures >= FREE_FAILURES)
		ms = doubled(FIRST_FAILURE_HOLD_MS, suspect->failures - FREE_FAILURES);
	suspect->failures += suspect->failures < FREE_FAILURES + MAX_DOUBLINGS;
	if (hold(quarantine_of(routes), suspect, ms, ""))
		journal(routes->core, LOG_WARNING, "link_flapping", a, b,
			"%s keeps failing, so routes avoid it until it has been quiet for %" PRId64
			" s, or longer if it fails again; replace it",
			cable_label(&suspect->cable).text, ms / MS_PER_SEC);
}

void quarantine_note_errors(struct routes *routes, const struct port *port, const char *what,
			    uint64_t interval_s)
{
	struct suspect *suspect = routes->core->config->quarantine_on_errors ?
					  accuse(routes, port, port->peer) :
					  NULL;
	int64_t ms = (int64_t)interval_s * QUIET_READINGS * MS_PER_SEC;

	if (!suspect)
		return;
	if (!suspect->error_holds || (!suspect->held && suspect->error_holds <= MAX_DOUBLINGS))
		suspect->error_holds++;
	ms = doubled(MAX(ms, FIRST_ERROR_HOLD_MS), suspect->error_holds - 1);
	if (!hold(quarantine_of(routes), suspect, ms, what))
		return;
	journal(routes->core, LOG_WARNING, "link_quarantined", port, port->peer,
		"%s has too many errors (%s), so routes avoid it until it has been quiet for %" PRId64
		" s; clean or replace it",
		cable_label(&suspect->cable).text, what, ms / MS_PER_SEC);
	routes_request(routes, 0);
}

bool quarantine_holds(const struct routes *routes, const struct port *port)
{
	const struct quarantine *quarantine = quarantine_of(routes);
	const struct suspect *suspect;

	if (!quarantine->suspects.count || !port->peer)
		return false;
	suspect = guid_map_get(
		&quarantine->suspects,
		key_of(port->node->guid, port->num, port->peer->node->guid, port->peer->num));
	return suspect && is_held(quarantine, suspect);
}

static bool is_in_use(const struct routes *routes, const struct cable_end *end)
{
	const struct routing *routing = routes_current(routes);
	int sw = routing ? route_graph_find_switch(routing->graph, end->guid) : ROUTE_NONE;

	return sw != ROUTE_NONE && route_next_switch(routing->graph, sw, end->port) != ROUTE_NONE;
}

static void describe(const struct routes *routes, const struct suspect *suspect, json_t *status)
{
	int64_t seconds = howmany(MAX(ms_left(quarantine_of(routes), suspect), 1), MS_PER_SEC);
	bool in_use = is_in_use(routes, &suspect->cable.ends[0]);
	json_t *item = cable_json(&suspect->cable);

	json_object_update_new(item,
			       json_pack("{s:s, s:s?, s:I, s:b}", "reason",
					 *suspect->counter ? "errors" : "flapping", "counter",
					 *suspect->counter ? suspect->counter : NULL,
					 "seconds_left", (json_int_t)seconds, "in_use", in_use));
	json_array_append_new(json_object_get(status, "quarantined"), item);
	json_object_set_new(item, "warning",
			    json_sprintf("%s is quarantined for %s, for %" PRId64 " s more%s",
					 cable_label(&suspect->cable).text,
					 *suspect->counter ? "errors" : "flapping", seconds,
					 in_use ? ", but is in use as the last path" : ""));
	json_array_append(json_object_get(status, "warnings"), json_object_get(item, "warning"));
}

void quarantine_describe(const struct routes *routes, json_t *status)
{
	struct suspect **list = list_suspects(&quarantine_of(routes)->suspects);

	json_object_set_new(status, "quarantined", json_array());
	for (struct suspect **each = list; *each; each++)
		if (is_held(quarantine_of(routes), *each))
			describe(routes, *each, status);
	free(list);
}

void quarantine_create(struct routes *routes)
{
	struct quarantine *quarantine = routes->quarantine = xcalloc(1, sizeof(*quarantine));

	quarantine->routes = routes;
	timer_init(&quarantine->review, routes->core->loop, review, quarantine);
	core_restore_section(routes->core, &quarantine_section, routes);
}

void quarantine_destroy(struct quarantine *quarantine)
{
	save(quarantine);
	timer_stop(&quarantine->review);
	free_suspects(&quarantine->suspects);
	free(quarantine);
}
