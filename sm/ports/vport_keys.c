/* The keys of a switch port in front of virtual ports, which all their packets must pass. */
#include "sm/ports/private.h"

#include "sm/ports/pkeys.h"
#include "util/alloc.h"

static bool has_key(const struct key_list *list, uint16_t key)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->keys[i] == key)
			return true;
	return false;
}

static size_t count_missing(const struct key_list *all, const struct key_list *own)
{
	size_t count = 0;

	for (size_t i = 0; i < own->count; i++)
		count += !has_key(all, own->keys[i]);
	return count;
}

/* With @facing, only the keys that it holds already. */
static void add_keys(struct key_list *all, const struct key_list *own, size_t room,
		     const struct port *facing)
{
	all->keys = xreallocarray(all->keys, all->count + own->count, sizeof(*all->keys));
	for (size_t i = 0; i < own->count && all->count < room; i++)
		if (!has_key(all, own->keys[i]) &&
		    (!facing || pkey_table_covers(pkey_table_of(facing)->held,
						  pkey_table_size(facing), own->keys[i])))
			all->keys[all->count++] = own->keys[i];
}

bool vport_keys_add(const struct port *facing, struct key_list *all)
{
	size_t room = pkeys_capacity(facing) ? pkeys_capacity(facing) : SIZE_MAX;
	const struct key_list *own;

	/* What is in use is never pushed out. */
	for_each_vport(vport, facing->peer)
		if (port_is_live(vport) && (own = pkeys_wanted(vport)))
			add_keys(all, own, room, facing);
	for_each_vport(vport, facing->peer) {
		if (!(own = pkeys_wanted(vport)))
			continue;
		managed_port(vport)->lacks_room = all->count + count_missing(all, own) > room;
		if (!managed_port(vport)->lacks_room)
			add_keys(all, own, room, NULL);
	}
	key_list_sort(all);
	return pkey_table_is_read(facing);
}
