/* LID reservations from elsewhere: the database, OpenSM's file, a master, and the live ports. */
#include "sm/subnet/private.h"

#include <string.h>

#include "util/alloc.h"
#include "util/pack.h"
#include "util/text.h"

/* Our own reservations, to which the master's are added. Where they clash, the master's win. */
struct merger {
	struct subnet *subnet;
	struct lid_record *records;
	size_t count, capacity;
};

/* Frees @records. */
static void replace_table(struct subnet *subnet, struct lid_record *records, size_t count)
{
	lid_table_load(subnet->lids, records, count, loop_wall_ms(subnet->core->loop));
	free(records);
}

static struct merger begin_merge(struct subnet *subnet)
{
	struct merger merger = { .subnet = subnet };

	merger.count = merger.capacity = lid_table_export(subnet->lids, &merger.records);
	return merger;
}

static void merge(struct merger *merger, const struct lid_record *record)
{
	merger->records =
		xgrow(merger->records, &merger->capacity, merger->count + 1, sizeof(*record));
	memcpy(&merger->records[merger->count++], record, sizeof(*record));
}

static void end_merge(struct merger *merger)
{
	struct subnet *subnet = merger->subnet;

	replace_table(subnet, merger->records, merger->count);
	core_post(subnet->core, CHANGE_STATUS);
}

void subnet_reserve_live_lids(struct subnet *subnet)
{
	struct merger merger = begin_merge(subnet);

	for_each_node(node, subnet->fabric) {
		for_each_port(port, node) {
			struct lid_record record;

			if (!is_end_port(port) || !lid_is_unicast(port->info.lid))
				continue;
			memset(&record, 0, sizeof(record));
			record.port_guid = port->guid;
			record.lid = port->info.lid;
			record.lmc = port->num ? port->info.lmc : 0;
			lid_record_describe(&record, port);
			merge(&merger, &record);
		}
	}
	end_merge(&merger);
}

void lid_records_date_absences(struct subnet *subnet)
{
	struct lid_assignment *assignment;

	for (size_t cursor = 0; (assignment = lid_table_next(subnet->lids, &cursor));) {
		const struct port *port =
			fabric_find_end(subnet->fabric, assignment->record.port_guid);

		assignment->may_be_present &= port && (port->peer || !port->num);
	}
}

static uint64_t lid_changes(void *arg)
{
	struct subnet *subnet = arg;

	return subnet->assignments;
}

static void export_lids(void *arg, struct packer *out)
{
	struct subnet *subnet = arg;

	for (unsigned lid = 1; lid <= LID_UNICAST_MAX; lid++) {
		const struct lid_assignment *assignment = lid_table_owner(subnet->lids, lid);

		if (!assignment || assignment->record.lid != lid)
			continue;
		pack_number(out, lid, 2);
		pack_number(out, assignment->record.lmc, 1);
		pack_number(out, assignment->record.port_guid, 8);
		pack_number(out, assignment->record.switch_guid, 8);
		pack_number(out, assignment->record.switch_port, 1);
		pack_number(out, lid_record_kind(&assignment->record), 1);
		pack_number(out, assignment->record.left_ms, 6);
		pack_text(out, assignment->record.name);
	}
}

static int import_lids(void *arg, struct unpacker *in, struct error *err)
{
	struct subnet *subnet = arg;
	struct merger merger = begin_merge(subnet);

	for (unsigned count = 1; in->left && !in->failed; count++) {
		struct lid_record record;

		memset(&record, 0, sizeof(record));
		record.lid = unpack_number(in, 2);
		record.lmc = unpack_number(in, 1);
		record.port_guid = unpack_number(in, 8);
		record.switch_guid = unpack_number(in, 8);
		record.switch_port = unpack_number(in, 1);
		lid_record_set_kind(&record, unpack_number(in, 1));
		record.left_ms = (int64_t)unpack_number(in, 6);
		unpack_text(in, record.name, sizeof(record.name));
		text_make_printable(record.name);
		in->failed |= record.lmc > LMC_MAX || count > LID_UNICAST_MAX;
		merge(&merger, &record);
	}
	if (in->failed) {
		free(merger.records);
		return error_set(err, "a reservation is malformed");
	}
	end_merge(&merger);
	return 0;
}

/* Where records clash the later one wins, and a live LID wins over both. */
static void add_old_lids(struct subnet *subnet)
{
	const struct sm_config *config = subnet->core->config;
	struct lid_record *stored, *all, *old;
	size_t count = lid_table_export(subnet->lids, &stored),
	       total = count + config->num_old_lids;

	all = xcalloc(total, sizeof(*all));
	old = all + (config->honor_guid2lid_file ? count : 0);
	if (count)
		memcpy(all + (config->honor_guid2lid_file ? 0 : config->num_old_lids), stored,
		       count * sizeof(*all));
	for (size_t i = 0; i < config->num_old_lids; i++) {
		old[i].port_guid = config->old_lids[i].guid;
		old[i].lid = config->old_lids[i].value;
	}
	replace_table(subnet, all, total);
	free(stored);
}

void lid_records_load(struct subnet *subnet)
{
	static const struct replicated_section section = { "lids", lid_changes, export_lids,
							   import_lids, false };
	struct lid_record *records;
	size_t count = store_load_lids(subnet->core->store, &records);

	subnet->lids = lid_table_create();
	replace_table(subnet, records, count);
	if (subnet->core->config->num_old_lids)
		add_old_lids(subnet);
	core_register_section(subnet->core, &section, subnet);
}
