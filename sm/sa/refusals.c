/* Each is kept by its requester, its kind of record and, for a join, its group. */
#include "sm/sa/refusals.h"

#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"

#define MOST_REFUSALS 4096

/* A race with a reload or a reboot is over before this. */
#define LASTING_COUNT 3
#define LASTING_TIME  (5 * NS_PER_SEC)

/* Linux tries a join again every 16 s. */
#define FORGETTING_TIME (60 * NS_PER_SEC)

#define MGID_SIZE 16

struct refusal {
	uint64_t key, guid;
	const char *record;
	uint64_t first_at, last_at;
	unsigned count;
	char *why;
};

static uint64_t key_of(const struct query *query)
{
	uint64_t key = hash_number(query->requester->guid, query->kind_index);

	return (query->kind == &member_kind ? hash_bytes(key, query->asked, MGID_SIZE) : key) | 1;
}

static void forget(struct sa *sa, struct refusal *refusal)
{
	guid_map_remove(&sa->refusals, refusal->key);
	free(refusal->why);
	free(refusal);
}

static bool is_over(const struct sa *sa, const struct refusal *refusal)
{
	return loop_now(sa->core->loop) - refusal->last_at > FORGETTING_TIME;
}

static void forget_those(struct sa *sa, bool all)
{
	struct refusal **over = xcalloc(sa->refusals.count + 1, sizeof(*over)), *refusal;
	size_t count = 0;

	for (size_t cursor = 0; (refusal = guid_map_next(&sa->refusals, &cursor));)
		if (all || is_over(sa, refusal))
			over[count++] = refusal;
	while (count)
		forget(sa, over[--count]);
	free(over);
	sa->refusals_weeded_at = loop_now(sa->core->loop);
}

void refusals_add(const struct query *query, const char *why)
{
	struct sa *sa = query->sa;
	uint64_t now = loop_now(sa->core->loop);
	struct refusal *refusal;

	if (now - sa->refusals_weeded_at > FORGETTING_TIME)
		forget_those(sa, false);
	refusal = guid_map_get(&sa->refusals, key_of(query));
	if (!refusal && sa->refusals.count == MOST_REFUSALS)
		return;
	if (!refusal) {
		refusal = xmalloc(sizeof(*refusal));
		*refusal = (struct refusal){ .key = key_of(query),
					     .guid = query->requester->guid,
					     .record = query->kind->name,
					     .first_at = now };
		guid_map_put(&sa->refusals, refusal->key, refusal);
	}
	free(refusal->why);
	refusal->why = xstrdup(why);
	refusal->last_at = now;
	refusal->count++;
}

void refusals_note_success(const struct query *query)
{
	struct refusal *refusal = query->sa->refusals.count ?
					  guid_map_get(&query->sa->refusals, key_of(query)) :
					  NULL;

	if (refusal)
		forget(query->sa, refusal);
}

json_t *refusals_list(const struct sa *sa)
{
	const struct refusal *refusal;
	json_t *list = json_array();

	for (size_t cursor = 0; (refusal = guid_map_next(&sa->refusals, &cursor));) {
		const struct port *port = fabric_find_end(subnet_fabric(sa->subnet), refusal->guid);

		if (port && !is_over(sa, refusal) && refusal->count >= LASTING_COUNT &&
		    refusal->last_at - refusal->first_at >= LASTING_TIME)
			json_array_append_new(list,
					      json_pack("{s:o, s:i, s:s, s:o, s:o}", "node_guid",
							json_guid(port->node->guid), "port",
							port->num, "record", refusal->record,
							"topic", json_guid(refusal->key), "why",
							json_line(refusal->why)));
	}
	return list;
}

void refusals_clear(struct sa *sa)
{
	forget_those(sa, true);
	guid_map_clear(&sa->refusals);
}
