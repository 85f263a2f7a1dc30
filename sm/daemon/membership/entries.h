/* The inside of a roster. */
#ifndef SM_DAEMON_MEMBERSHIP_ENTRIES_H
#define SM_DAEMON_MEMBERSHIP_ENTRIES_H

#include "sm/daemon/membership/roster.h"
#include "sm/ports/pkey_layout.h"

struct entry {
	struct partition_port port;
	uint64_t node_guid, switch_guid; /* 0 where not known */
	unsigned num, switch_port;
	bool is_absent;
	char *own_name;		 /* if the name is from the node name map */
	struct key_list wanted;	 /* without keys if they are those of the file */
	struct key_list passing; /* without keys if that is not known */
};

struct roster {
	struct entry *entries; /* in the order of their nodes' names, if it has tables */
	size_t count, capacity;
	struct guid_map index; /* by port GUID; made by roster_add_absent() */
	struct lid_record *departed;
	size_t num_departed;
	struct partitions *partitions;
	const char *state, *warning; /* static */
	bool is_whole;		     /* no node is missing just because it has not been found yet */
};

/* Adds an entry for each port that @partitions list by GUID, and that is not in the subnet. */
void roster_add_absent(struct roster *roster, const struct partitions *partitions);

/* The port as the rules of @settings see it. */
struct partition_port entry_port_under(const struct entry *entry,
				       const struct subnet_settings *settings);

/* The keys that it is meant to hold now, to be cleared. */
struct key_list entry_keys(const struct roster *roster, const struct entry *entry);

json_t *entry_json(const struct entry *entry);
json_t *pkey_json(uint16_t pkey);
json_t *partition_name_json(const struct partitions *partitions, uint16_t pkey);

#endif
