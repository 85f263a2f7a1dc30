/* P_Key tables that disagree: an adapter's with its switch port's, or with everybody else's. */
#include "diag/operator/common/readback.h"
#include "diag/operator/doctor/exam.h"
#include "util/alloc.h"
#include "util/text.h"

#define NUM_PARTITIONS PKEY_FULL_MEMBER

#define RELOAD_ADVICE "Check the partition file, and have the master apply it again."

struct partition {
	const struct port *example;
	unsigned members;
	bool has_full;
};

static bool enforces(const struct port *port)
{
	return !is_end_port(port) && (port->info.enforce_inbound || port->info.enforce_outbound);
}

static bool is_adapter(const struct port *port)
{
	return !node_is_switch(port->node);
}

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
	for (unsigned key = 1; key < PKEY_DEFAULT; key++)
		if (partitions[key].members > 1 && !partitions[key].has_full)
			finding_advise(
				findings_add(
					&exam->report, SEVERITY_WARNING, "pkey_no_full_member",
					NULL,
					"all %u members of the partition 0x%04x, such as %s, are limited, so none can talk to another",
					partitions[key].members, key,
					say_port(partitions[key].example).text),
				"Make at least one a full member.");
}

void check_partitions(struct exam *exam)
{
	struct partition *partitions = xcalloc(NUM_PARTITIONS, sizeof(*partitions));
	struct pkey_table *tables = NULL;
	struct guid_map by_port = { 0 };
	size_t count = 0, capacity = 0, unread = 0;

	for_each_node(node, exam->fabric) {
		for_each_external_port(port, node) {
			if (!port->peer || port->info.state != PORT_ACTIVE ||
			    !(is_adapter(port) || enforces(port)))
				continue;
			tables = xgrow(tables, &capacity, count + 1, sizeof(*tables));
			tables[count++] = (struct pkey_table){ .port = port };
		}
	}
	readback_pkeys(doctor_of(exam)->session, tables, count);
	for (size_t i = 0; i < count; i++)
		if (tables[i].keys)
			guid_map_put(&by_port, (uintptr_t)tables[i].port, &tables[i]);
	for (size_t i = 0; i < count; i++) {
		const struct port *port = tables[i].port;
		const struct pkey_table *far = guid_map_get(&by_port, (uintptr_t)port->peer);

		unread += !tables[i].keys;
		if (tables[i].keys && is_adapter(port))
			check_adapter(exam, &tables[i], partitions);
		if (tables[i].keys && far && enforces(port))
			compare(exam, far, &tables[i]);
	}
	check_memberships(exam, partitions);
	if (unread)
		exam_skip(exam, "some P_Key tables", "their ports did not answer");
	for (size_t i = 0; i < count; i++)
		free(tables[i].keys);
	guid_map_clear(&by_port);
	free(tables);
	free(partitions);
}
