/* P_Key tables that disagree: an adapter's with its switch port's, or with everybody else's. */
#include "fabric/health/exam.h"

#include "util/alloc.h"
#include "util/text.h"

#define NUM_PARTITIONS PKEY_FULL_MEMBER

#define RELOAD_ADVICE "Check the partition file, and have the master apply it again."

struct partition {
	const struct port *example;
	unsigned members;
	bool has_full;
};

static bool holds(const struct pkey_table *table, uint16_t key)
{
	for (size_t i = 0; i < table->count; i++)
		if (!((table->keys[i] ^ key) & ~PKEY_FULL_MEMBER))
			return true;
	return false;
}

static void compare(struct exam *exam, const struct pkey_table *sender,
		    const struct pkey_table *filter)
{
	size_t missing = 0, listed = 0;
	struct finding *finding;

	for (size_t i = 0; i < sender->count; i++)
		missing += !holds(filter, sender->keys[i]);
	if (!missing)
		return;
	finding = findings_add(&exam->report, SEVERITY_ERROR, "pkey_mismatch", filter->port,
			       "%s drops what %s sends in the partition%s ",
			       say_port(filter->port).text, say_port(sender->port).text,
			       plural(missing));
	for (size_t i = 0; i < sender->count; i++)
		if (!holds(filter, sender->keys[i]) &&
		    finding_list_next(finding, listed++, missing))
			finding_append(finding, "0x%04x", sender->keys[i] & ~PKEY_FULL_MEMBER);
	finding_advise(finding, RELOAD_ADVICE);
}

static void check_adapter(struct exam *exam, const struct pkey_table *table,
			  struct partition *partitions)
{
	if (!holds(table, PKEY_DEFAULT))
		finding_advise(
			findings_add(
				&exam->report, SEVERITY_ERROR, "pkey_mismatch", table->port,
				"%s is not in the default partition, so it cannot ask the master for paths",
				say_port(table->port).text),
			RELOAD_ADVICE);
	for (size_t i = 0; i < table->count; i++) {
		struct partition *partition = &partitions[table->keys[i] & ~PKEY_FULL_MEMBER];

		partition->members += partition->example != table->port;
		partition->example = table->port;
		partition->has_full |= !!(table->keys[i] & PKEY_FULL_MEMBER);
	}
}

/* The master, which may be on a switch, is the one full member that the default partition needs. */
static void check_memberships(struct exam *exam, const struct partition *partitions)
{
	for (unsigned key = 1; key < PKEY_DEFAULT; key++) {
		struct finding *finding;

		if (partitions[key].members < 2 || partitions[key].has_full)
			continue;
		finding = findings_add(
			&exam->report, SEVERITY_WARNING, "pkey_no_full_member", NULL,
			"all %u members of the partition 0x%04x, such as %s, are limited, so none can talk to another",
			partitions[key].members, key, say_port(partitions[key].example).text);
		finding->subject = key;
		finding_advise(finding, "Make at least one a full member.");
	}
}

void check_pkeys(struct exam *exam, const struct pkey_table *tables, size_t count)
{
	struct partition *partitions = xcalloc(NUM_PARTITIONS, sizeof(*partitions));
	struct guid_map by_port = { 0 };

	for (size_t i = 0; i < count; i++)
		if (tables[i].keys)
			guid_map_put(&by_port, (uintptr_t)tables[i].port, (void *)&tables[i]);
	for (const struct pkey_table *table = tables; table < tables + count; table++) {
		const struct pkey_table *far = guid_map_get(&by_port, (uintptr_t)table->port->peer);

		if (table->keys && !node_is_switch(table->port->node))
			check_adapter(exam, table, partitions);
		else if (table->keys && far)
			compare(exam, far, table);
	}
	check_memberships(exam, partitions);
	guid_map_clear(&by_port);
	free(partitions);
}
