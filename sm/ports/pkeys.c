/* Answers who is in which partition, from what ports are meant to hold and what they do hold. */
#include "sm/ports/pkeys.h"

#include "sm/ports/private.h"

/* A host joins as soon as it holds a key, which can be before we or its switch have caught up. */
static bool is_being_granted(const struct port *port, uint16_t key)
{
	return access_may_grant(port, key) && !pkey_table_is_right(port) &&
	       !port_is_given_up(port) && !discovery_is_failing(port->node);
}

/* @key as far as @port's table lets it pass, or is about to: itself, its limited form, or 0. */
static uint16_t narrow(const struct port *port, uint16_t key)
{
	unsigned size = pkey_table_size(port);

	if (!key || !size || !pkey_table_is_read(port) ||
	    pkey_table_covers(pkey_table_of(port)->held, size, key) || is_being_granted(port, key))
		return key;
	key &= PKEY_NUMBER_MASK;
	return pkey_table_covers(pkey_table_of(port)->held, size, key) ? key : 0;
}

static bool is_filtered(const struct port *end)
{
	const struct port *facing = end->peer;

	return facing && !port_is_end(facing) && port_lease(facing) &&
	       (facing->info.enforce_inbound || facing->info.enforce_outbound);
}

static const struct key_list *counted_keys(const struct port *port)
{
	static uint16_t default_key = PKEY_DEFAULT;
	static const struct key_list nothing, least = { .keys = &default_key, .count = 1 };
	const struct key_list *wanted;
	struct pkey_table *table;
	struct access *access;

	port = port_end(port);
	if (!port_lease(port))
		return &nothing;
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
	table->counted = key_list_copy(wanted->keys, wanted->count);
	for (uint16_t *key = table->counted.keys; key < table->counted.keys + wanted->count; key++)
		*key = narrow(port, is_filtered(port) ? narrow(port->peer, *key) : *key);
	key_list_sort(&table->counted);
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
	return port_lease(port) ? access_wanted(port) : NULL;
}

uint16_t pkeys_entry(const struct port *port, unsigned index)
{
	return managed(port->node) && index < pkey_table_size(port) ?
		       pkey_table_of(port)->held[index] :
		       0;
}

uint64_t pkeys_changes(const struct manager *sm)
{
	return sm->access->changes;
}

bool pkeys_are_kept(const struct manager *sm)
{
	return sm->access->mode == ACCESS_KEPT || sm->access->mode == ACCESS_SURVEY;
}

bool pkeys_are_known(const struct manager *sm)
{
	return sm->access->surveyed;
}

void pkeys_on_known(struct manager *sm, void (*known)(void *arg), void *arg)
{
	sm->access->on_known = known;
	sm->access->on_known_arg = arg;
}

void pkeys_note_standby(struct manager *sm)
{
	if (sm->access->heritage == HERITAGE_NONE)
		sm->access->heritage = HERITAGE_UNKNOWN;
}

void pkeys_inherit(struct manager *sm, uint64_t digest)
{
	sm->access->heritage = HERITAGE_TOLD;
	sm->access->inherited_digest = digest;
}

uint64_t pkeys_digest(const struct manager *sm)
{
	const struct access *access = sm->access;

	if (access->heritage == HERITAGE_TOLD)
		return access->inherited_digest;
	return access->mode == ACCESS_KEPT && sm->config->partitions->path ?
		       0 :
		       sm->config->partitions->digest;
}

const char *pkeys_warning(const struct manager *sm)
{
	if (sm->access->mode != ACCESS_KEPT)
		return NULL;
	if (sm->config->partitions->path)
		return "the last master's partitions are not those of our file, so ports keep what they have and new ones get only limited default membership; check weft reload --dry-run, then run weft reload";
	return "the fabric has partitions but weftd has no partitions file, so ports keep what they have and new ones get only limited default membership; name the file with -P";
}
