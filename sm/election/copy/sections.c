/* The list of sections, and the one for the LID reservations. */
#include "sm/election/copy/private.h"

#include <string.h>

#include "sm/config/reload.h"
#include "sm/election/role.h"
#include "sm/keys/keys.h"
#include "sm/review.h"
#include "sm/routes/drains.h"
#include "sm/routes/quarantine.h"
#include "sm/routes/routes.h"
#include "sm/sa/sa.h"
#include "util/alloc.h"
#include "util/pack.h"
#include "util/text.h"

/* Our own reservations, to which the master's are added. Where they clash, the master's win. */
struct merger {
	struct manager *sm;
	struct lid_record *records;
	size_t count, capacity;
};

static struct merger begin_merge(struct manager *sm)
{
	struct merger merger = { .sm = sm };

	merger.count = merger.capacity = lid_table_export(sm->lids, &merger.records);
	return merger;
}

static void merge(struct merger *merger, const struct lid_record *record)
{
	const struct lease *own = lid_table_find(merger->sm->lids, record->port_guid);
	struct lid_record *added;

	merger->records =
		xgrow(merger->records, &merger->capacity, merger->count + 1, sizeof(*record));
	added = memcpy(&merger->records[merger->count++], record, sizeof(*record));
	/* To a standby every port is away. A new date each time would rewrite every stored row. */
	if (own && !added->left_ms)
		added->left_ms = own->record.left_ms;
}

static void end_merge(struct merger *merger)
{
	struct manager *sm = merger->sm;

	lid_table_destroy(sm->lids);
	sm->lids = lid_table_create(merger->records, merger->count, loop_wall_ms(sm->loop));
	free(merger->records);
	review_touch(sm->review);
}

void sections_note_live_lids(struct manager *sm)
{
	struct merger merger = begin_merge(sm);

	for_each_node(node, sm->fabric) {
		for_each_port(port, node) {
			struct lease lease;

			if (!port_is_end(port) || !lid_is_unicast(port->info.lid))
				continue;
			memset(&lease, 0, sizeof(lease));
			lease.record.port_guid = port->guid;
			lease.record.lid = port->info.lid;
			lease.record.lmc = port->num ? port->info.lmc : 0;
			lease_describe(&lease, port);
			merge(&merger, &lease.record);
		}
	}
	end_merge(&merger);
}

static uint64_t lid_changes(struct manager *sm)
{
	return sm->role->admissions;
}

static void *export_lids(struct manager *sm, size_t *size)
{
	struct packer out = { 0 };

	for (unsigned lid = 1; lid <= LID_UNICAST_MAX; lid++) {
		const struct lease *lease = lid_table_owner(sm->lids, lid);

		if (!lease || lease->record.lid != lid)
			continue;
		pack_number(&out, lid, 2);
		pack_number(&out, lease->record.lmc, 1);
		pack_number(&out, lease->record.port_guid, 8);
		pack_number(&out, lease->record.switch_guid, 8);
		pack_number(&out, lease->record.switch_port, 1);
		pack_number(&out, lease->record.is_aggregation, 1);
		pack_number(&out, lease->record.left_ms, 6);
		pack_text(&out, lease->record.name);
	}
	*size = out.size;
	return out.data;
}

static int import_lids(struct manager *sm, const void *data, size_t size, struct error *err)
{
	struct unpacker in = { .at = data, .left = size };
	struct merger merger = begin_merge(sm);

	for (unsigned count = 1; in.left && !in.failed; count++) {
		struct lid_record record;

		memset(&record, 0, sizeof(record));
		record.lid = unpack_number(&in, 2);
		record.lmc = unpack_number(&in, 1);
		record.port_guid = unpack_number(&in, 8);
		record.switch_guid = unpack_number(&in, 8);
		record.switch_port = unpack_number(&in, 1);
		record.is_aggregation = unpack_number(&in, 1);
		record.left_ms = (int64_t)unpack_number(&in, 6);
		unpack_text(&in, record.name, sizeof(record.name));
		text_make_printable(record.name);
		in.failed |= record.lmc > LMC_MAX || count > LID_UNICAST_MAX;
		merge(&merger, &record);
	}
	if (in.failed) {
		free(merger.records);
		return error_set(err, "a reservation is malformed");
	}
	end_merge(&merger);
	return 0;
}

static const struct copy_section lid_section = {
	.name = "lids",
	.changes = lid_changes,
	.export = export_lids,
	.import = import_lids,
};

const struct copy_section *const copy_sections[] = {
	&lid_section,	      &cables_section,	   &routes_history_section,
	&rebalancing_section, &quarantine_section, &drains_section,
	&sa_section,	      &config_section,	   NULL,
};
