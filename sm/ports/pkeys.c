/* Answers who is in which partition, from what ports are meant to hold and what they do hold. */
#include "sm/ports/pkeys.h"

#include "sm/ports/private.h"
#include "util/alloc.h"

/* A host joins as soon as it holds a key, which can be before we or its switch have caught up. */
static bool is_catching_up(const struct port *port, const struct key_list *wanted)
{
	return wanted && wanted->count <= pkeys_capacity(port) && !pkey_table_is_right(port) &&
	       !port_is_given_up(port) && !discovery_is_failing(port->node);
}

/* The keys in @port's table, and those of @wanted that it is being given. None if unknown. */
static struct key_list keys_on(const struct port *port, const struct key_list *wanted)
{
	unsigned size = pkey_table_size(port);
	struct key_list list = { 0 };

	if (!size || !pkey_table_is_read(port))
		return list;
	list = key_list_copy(pkey_table_of(port)->held, size);
	if (!is_catching_up(port, wanted))
		return list;
	list.keys = xreallocarray(list.keys, list.count + wanted->count, sizeof(*list.keys));
	for (size_t i = 0; i < wanted->count; i++)
		if (access_may_grant(port, wanted->keys[i]))
			list.keys[list.count++] = wanted->keys[i];
	key_list_sort(&list);
	return list;
}

/* Each key of @list as far as @filter lets it pass: itself, its limited form, or not at all. */
static struct key_list narrow(const struct key_list *list, const struct key_list *filter)
{
	struct key_list out = { .keys = xcalloc(2 * filter->count + 1, sizeof(*out.keys)) };

	for (size_t i = 0; i < filter->count; i++) {
		uint16_t key = filter->keys[i], limited = key & PKEY_NUMBER_MASK;
		enum membership has = key_list_membership(list, key);

		if (has & MEMBER_FULL &&
		    (key != limited || !key_list_covers(filter, key | PKEY_FULL_MEMBER)))
			out.keys[out.count++] = key;
		if (has & MEMBER_LIMITED)
			out.keys[out.count++] = limited;
	}
	key_list_sort(&out);
	return out;
}

static struct key_list passing_keys(const struct port *port, const struct key_list *wanted)
{
	struct key_list own = keys_on(port, wanted), facing = { 0 }, both;

	if (port_is_filtered(port))
		facing = keys_on(port->peer, wanted);
	if (!own.keys || !facing.keys)
		return own.keys ? own : facing;
	both = narrow(&own, &facing);
	key_list_clear(&own);
	key_list_clear(&facing);
	return both;
}

struct key_list pkeys_passing(const struct port *port)
{
	return port_assignment(port) ? passing_keys(port, NULL) : key_list_copy(NULL, 0);
}

bool pkeys_follow_file(const struct ports *ports)
{
	return ports->access->mode == ACCESS_FILE;
}

static const struct key_list *counted_keys(const struct port *port)
{
	static uint16_t default_key = PKEY_DEFAULT;
	static const struct key_list nothing, least = { .keys = &default_key, .count = 1 };
	const struct key_list *wanted;
	struct pkey_table *table;
	struct key_list passing;
	struct access *access;

	port = end_port_of(port);
	wanted = presumed_keys(port);
	if (wanted || !port_assignment(port))
		return wanted ? wanted : &nothing;
	access = access_of(port);
	table = pkey_table_of(port);
	if (table->counted_epoch == access->epoch)
		return &table->counted;
	wanted = access_wanted(port);
	/* A port that joins an open fabric with its link up may bring partitions along. */
	if (!wanted || (access->mode == ACCESS_OPEN && access->gate_closed &&
			!table->counted.keys && !pkey_table_is_read(port)))
		return &least;
	key_list_clear(&table->counted);
	passing = passing_keys(port, wanted);
	table->counted = passing.keys ? narrow(wanted, &passing) :
					key_list_copy(wanted->keys, wanted->count);
	key_list_clear(&passing);
	table->counted_epoch = access->epoch;
	return &table->counted;
}

enum membership pkeys_membership(const struct port *port, uint16_t pkey)
{
	return key_list_membership(counted_keys(port), pkey);
}

bool pkeys_connect(const struct port *a, const struct port *b, uint16_t pkey)
{
	enum membership one = pkeys_membership(a, pkey), other = pkeys_membership(b, pkey);

	return one && other && (one | other) & MEMBER_FULL;
}

size_t pkeys_shared(const struct port *a, const struct port *b, uint16_t *keys, size_t room)
{
	const struct key_list *own = counted_keys(a), *other = counted_keys(b);
	size_t count = 0;

	for (size_t i = 0; i < own->count && count < room; i++)
		if (key_list_covers(other, own->keys[i] ^ PKEY_FULL_MEMBER))
			keys[count++] = own->keys[i];
	return count;
}

const uint16_t *pkeys_of(const struct port *port, size_t *count)
{
	const struct key_list *list = counted_keys(port);

	*count = list->count;
	return list->keys;
}

const struct key_list *pkeys_wanted(const struct port *port)
{
	return port_assignment(port) ? access_wanted(port) : NULL;
}

uint16_t pkeys_entry(const struct port *port, unsigned index)
{
	return managed(port->node) && index < pkey_table_size(port) ?
		       pkey_table_of(port)->held[index] :
		       0;
}

uint64_t pkeys_changes(const struct ports *ports)
{
	return ports->access->changes;
}

bool pkeys_are_kept(const struct ports *ports)
{
	return ports->access->mode == ACCESS_KEPT || ports->access->mode == ACCESS_SURVEY;
}

bool pkeys_are_known(const struct ports *ports)
{
	return ports->access->surveyed;
}

const char *pkeys_warning(const struct ports *ports)
{
	if (ports->access->mode != ACCESS_KEPT)
		return NULL;
	if (ports->core->policy->has_overrides)
		return "ports keep the partitions that they were found with, and those that were off or are new get only limited default membership";
	if (ports->core->config->own.partitions->path)
		return "ports keep the partitions that they were found with, and new ones get only limited default membership; to apply the partitions file, check weft reload --dry-run, then run weft reload --force";
	return "the fabric has partitions but weftd has no partitions file, so ports keep what they have and new ones get only limited default membership; weft policy show partitions prints a file to name with -P";
}
