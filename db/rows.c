/* Copies the model into flat rows, and writes the difference between two such copies. */
#include "db/rows.h"

#include <stdio.h>
#include <string.h>
#include <syslog.h>

#include "db/difference.h"
#include "db/history.h"
#include "db/statement.h"
#include "fabric/names.h"
#include "fabric/rate.h"
#include "fabric/vports.h"
#include "util/alloc.h"

/* Every row begins with the GUID that is its key. Rows are zeroed, so they compare as bytes. */
struct node_row {
	uint64_t guid, system_guid;
	uint32_t vendor_id;
	uint16_t device_id;
	uint8_t type, num_ports, enhanced_port0;
	char name[NODE_DESCRIPTION_MAX + 1];
};

struct port_row {
	uint64_t node_guid, guid, peer_guid;
	uint32_t mbps;
	uint16_t lid;
	uint8_t num, peer_num, lmc, state, phys_state, lanes, speed, mtu, vls, is_sm;
};

struct vport_row {
	uint64_t node_guid, guid, vnode_guid;
	uint16_t index, lid;
	uint8_t num, state;
	char name[NODE_DESCRIPTION_MAX + 1];
};

enum {
	NODES,
	PORTS,
	VPORTS,
	LIDS,
	TABLES
};

/* The rows of one GUID: a node's and its ports', or an end port's LID record. None if it is gone.
 */
struct group {
	uint64_t guid;
	uint32_t counts[TABLES];
	_Alignas(uint64_t) char rows[];
};

enum {
	OF_NODES,
	OF_LIDS,
	KINDS
};

struct state_rows {
	struct guid_map groups[KINDS];
	bool is_whole; /* so what it does not have is gone */
};

static void bind_node(struct binder *b, const void *row)
{
	const struct node_row *node = row;

	bind_guid(b, node->guid);
	bind_text(b, node_type_name(node->type));
	bind_text(b, node->name);
	bind_int(b, node->num_ports);
	bind_guid(b, node->system_guid);
	bind_int(b, node->vendor_id);
	bind_int(b, node->device_id);
	bind_int_if(b, node->type == NODE_SWITCH, node->enhanced_port0);
}

static void bind_port(struct binder *b, const void *row)
{
	const struct port_row *port = row;

	bind_guid(b, port->node_guid);
	bind_int(b, port->num);
	bind_guid(b, port->guid);
	bind_int_if(b, port->lid, port->lid);
	bind_int_if(b, port->lid, port->lmc);
	bind_text(b, port_state_name(port->state));
	bind_text(b, phys_state_name(port->phys_state));
	bind_int_if(b, port->lanes, port->lanes);
	bind_text(b, port->speed ? speed_name(port->speed) : NULL);
	bind_int_if(b, port->mbps, port->mbps);
	bind_int_if(b, port->mtu, mtu_bytes(port->mtu));
	bind_int_if(b, port->vls, vl_count(port->vls));
	bind_guid(b, port->peer_guid);
	bind_int_if(b, port->peer_guid, port->peer_num);
	bind_int(b, port->is_sm);
}

static void bind_vport(struct binder *b, const void *row)
{
	const struct vport_row *vport = row;

	bind_guid(b, vport->node_guid);
	bind_int(b, vport->num);
	bind_int(b, vport->index);
	bind_guid(b, vport->guid);
	bind_guid(b, vport->vnode_guid);
	bind_int_if(b, vport->lid, vport->lid);
	bind_text(b, port_state_name(vport->state));
	bind_text(b, vport->name);
}

static void bind_lid(struct binder *b, const void *row)
{
	const struct lid_record *lid = row;

	bind_guid(b, lid->port_guid);
	bind_int(b, lid->lid);
	bind_int(b, lid->lmc);
	bind_text(b, lid->name);
	bind_int(b, lid_record_kind(lid));
	bind_guid(b, lid->switch_guid);
	bind_int(b, lid->switch_port);
	bind_int_if(b, lid->left_ms, lid->left_ms);
}

static int compare_guids(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static int compare_ports(const void *a, const void *b)
{
	int by_node = compare_guids(a, b);

	return by_node ? by_node :
			 ((const struct port_row *)a)->num - ((const struct port_row *)b)->num;
}

/* Of one node. */
static int compare_vports(const void *a, const void *b)
{
	const struct vport_row *x = a, *y = b;

	return x->num != y->num ? x->num - y->num : x->index - y->index;
}

/* Each row binds its key first, so deleting binds the same way and SQLite drops the rest. */
static const struct table {
	size_t row_size;
	int (*compare)(const void *a, const void *b);
	void (*bind)(struct binder *b, const void *row);
	const char *put, *remove;
} tables[TABLES] = {
	[NODES] = { sizeof(struct node_row), compare_guids, bind_node,
		    "REPLACE INTO node VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		    "DELETE FROM node WHERE guid = ?" },
	[PORTS] = { sizeof(struct port_row), compare_ports, bind_port,
		    "REPLACE INTO port VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ? / 1000.0, ?, ?, ?, ?, ?)",
		    "DELETE FROM port WHERE node_guid = ? AND port = ?" },
	[VPORTS] = { sizeof(struct vport_row), compare_vports, bind_vport,
		     "REPLACE INTO vport VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		     "DELETE FROM vport WHERE node_guid = ? AND port = ? AND vport = ?" },
	[LIDS] = { sizeof(struct lid_record), compare_guids, bind_lid,
		   "REPLACE INTO lid VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		   "DELETE FROM lid WHERE port_guid = ?" },
};

static void copy_node(struct node_row *row, const struct node *node)
{
	row->guid = node->guid;
	row->system_guid = node->system_guid;
	row->vendor_id = node->vendor_id;
	row->device_id = node->device_id;
	row->type = node->type;
	row->num_ports = node->num_ports;
	row->enhanced_port0 = node->switch_info.enhanced_port0;
	memcpy(row->name, node->name, strnlen(node->name, NODE_DESCRIPTION_MAX));
}

static void copy_port(struct port_row *row, const struct port *port, bool is_sm)
{
	row->is_sm = is_sm;
	row->node_guid = port->node->guid;
	row->num = port->num;
	row->guid = port->guid;
	row->state = port->info.state;
	row->phys_state = port->info.phys_state;
	if (port->peer) {
		row->peer_guid = port->peer->node->guid;
		row->peer_num = port->peer->num;
	}
	if (is_end_port(port)) {
		row->lid = port->info.lid;
		row->lmc = port->info.lmc;
	}
	if (port->num && port->info.state > PORT_DOWN) {
		row->lanes = port_lanes(port);
		row->speed = port_speed(port);
		row->mbps = port_rate_mbps(port);
		row->mtu = port->info.neighbor_mtu;
		row->vls = port->info.operational_vls;
	}
}

static void copy_vport(struct vport_row *row, const struct port *vport)
{
	row->node_guid = physical_of(vport)->node->guid;
	row->num = physical_of(vport)->num;
	row->index = vport_index(vport);
	row->guid = vport->guid;
	row->vnode_guid = vport->node->guid;
	row->lid = vport_lid_holder(vport)->info.lid;
	row->state = vport->info.state;
	memcpy(row->name, vport->node->name, strnlen(vport->node->name, NODE_DESCRIPTION_MAX));
}

static void *rows_of(const struct group *group, int table)
{
	const char *rows = group->rows;

	while (table--)
		rows += group->counts[table] * tables[table].row_size;
	return (void *)rows;
}

static struct group *add_group(struct guid_map *groups, const struct group *head)
{
	size_t size = sizeof(*head);
	struct group *group;

	for (int i = 0; i < TABLES; i++)
		size += head->counts[i] * tables[i].row_size;
	group = xcalloc(1, size);
	*group = *head;
	guid_map_put(groups, group->guid, group);
	return group;
}

/* Nothing is known of an adapter's other ports, which may be in another subnet. */
static bool has_row(const struct fabric *fabric, const struct port *port)
{
	return node_is_switch(port->node) || port->peer || port == fabric->sm_port;
}

static void take_node(struct guid_map *groups, const struct fabric *fabric, const struct node *node)
{
	struct group head = { .guid = node->guid, .counts[NODES] = 1 }, *group;
	struct vport_row *vport_row;
	struct port_row *row;

	for_each_port(port, node) {
		head.counts[PORTS] += has_row(fabric, port);
		for_each_vport(vport, port)
			head.counts[VPORTS]++;
	}
	group = add_group(groups, &head);
	copy_node(rows_of(group, NODES), node);
	row = rows_of(group, PORTS);
	vport_row = rows_of(group, VPORTS);
	for_each_port(port, node) {
		if (has_row(fabric, port))
			copy_port(row++, port, port == fabric->sm_port);
		for_each_vport(vport, port)
			copy_vport(vport_row++, vport);
	}
}

struct state_rows *state_rows_take(const struct state_change *change)
{
	struct state_rows *snapshot = xcalloc(1, sizeof(*snapshot));

	snapshot->is_whole = change->nodes->is_all;
	for_each_node(node, change->nodes)
		take_node(&snapshot->groups[OF_NODES], change->fabric, node);
	for (size_t i = 0; i < change->nodes->num_gone; i++)
		add_group(&snapshot->groups[OF_NODES],
			  &(struct group){ .guid = change->nodes->gone[i] });
	for (size_t i = 0; i < change->num_lids; i++) {
		const struct lid_record *lid = &change->lids[i];
		struct group *group = add_group(
			&snapshot->groups[OF_LIDS],
			&(struct group){ .guid = lid->port_guid, .counts[LIDS] = lid->lid != 0 });

		if (lid->lid)
			memcpy(rows_of(group, LIDS), lid, sizeof(*lid));
	}
	return snapshot;
}

void state_rows_free(struct state_rows *snapshot)
{
	struct group *group;

	for (int kind = 0; snapshot && kind < KINDS; kind++) {
		for (size_t cursor = 0; (group = guid_map_next(&snapshot->groups[kind], &cursor));)
			free(group);
		guid_map_clear(&snapshot->groups[kind]);
	}
	free(snapshot);
}

struct state_rows *state_rows_merge(struct state_rows *older, struct state_rows *newer)
{
	struct group *group;

	if (!older || newer->is_whole) {
		state_rows_free(older);
		return newer;
	}
	for (int kind = 0; kind < KINDS; kind++) {
		struct guid_map *groups = &older->groups[kind];

		for (size_t cursor = 0; (group = guid_map_next(&newer->groups[kind], &cursor));) {
			free(guid_map_get(groups, group->guid));
			guid_map_put(groups, group->guid, group);
			if (!older->is_whole || group->counts[NODES] || group->counts[LIDS])
				continue;
			guid_map_remove(groups, group->guid);
			free(group);
		}
		guid_map_clear(&newer->groups[kind]);
	}
	free(newer);
	return older;
}

static int write_row(const struct table *table, sqlite3_stmt *statement, const void *row)
{
	table->bind(&(struct binder){ .statement = statement }, row);
	return statement_run(statement);
}

static int compare_keys(const void *a, const void *b, void *table)
{
	return ((const struct table *)table)->compare(a, b);
}

struct writing {
	sqlite3 *db;
	sqlite3_stmt *statements[TABLES][2]; /* to put and to remove; prepared when first needed */
	int code;
};

/* Returns whether any row differed. Either group may be NULL. */
static bool write_group(struct writing *writing, const struct group *fresh,
			const struct group *stored)
{
	bool differs = false, is_gone;
	const void *row;

	for (int i = 0; i < TABLES; i++) {
		const struct table *table = &tables[i];
		struct difference rest = { fresh ? rows_of(fresh, i) : NULL,
					   stored ? rows_of(stored, i) : NULL,
					   fresh ? fresh->counts[i] : 0,
					   stored ? stored->counts[i] : 0,
					   table->row_size,
					   compare_keys,
					   (void *)table };

		while (!writing->code && (row = difference_next(&rest, &is_gone))) {
			sqlite3_stmt **statement = &writing->statements[i][is_gone];

			if (!*statement)
				writing->code = sqlite3_prepare_v2(
					writing->db, is_gone ? table->remove : table->put, -1,
					statement, NULL);
			if (!writing->code)
				writing->code = write_row(table, *statement, row);
			differs = true;
		}
	}
	return differs;
}

/* A new array of the GUIDs whose rows may differ, sorted, as SQLite takes them fastest. */
static size_t list_guids(const struct state_rows *fresh, const struct state_rows *stored, int kind,
			 uint64_t **guids)
{
	const struct guid_map *now = &fresh->groups[kind], *before = &stored->groups[kind];
	const struct group *group;
	size_t count = 0;

	*guids = xcalloc(now->count + (fresh->is_whole ? before->count : 0), sizeof(**guids));
	for (size_t cursor = 0; (group = guid_map_next(now, &cursor));)
		(*guids)[count++] = group->guid;
	for (size_t cursor = 0; fresh->is_whole && (group = guid_map_next(before, &cursor));)
		if (!guid_map_get(now, group->guid))
			(*guids)[count++] = group->guid;
	qsort(*guids, count, sizeof(**guids), compare_guids);
	return count;
}

/* Gives a new array of the GUIDs whose rows did differ. */
static size_t write_kind(struct writing *writing, const struct state_rows *fresh,
			 const struct state_rows *stored, int kind, uint64_t **guids)
{
	size_t count = list_guids(fresh, stored, kind, guids), differing = 0;

	for (size_t i = 0; i < count; i++)
		if (write_group(writing, guid_map_get(&fresh->groups[kind], (*guids)[i]),
				guid_map_get(&stored->groups[kind], (*guids)[i])))
			(*guids)[differing++] = (*guids)[i];
	return differing;
}

int state_rows_write(sqlite3 *db, const struct state_rows *fresh, const struct state_rows *stored,
		     bool keep_lids, int64_t time_ms, int64_t sure_ms)
{
	static const struct state_rows nothing;
	struct writing writing = { .db = db };
	uint64_t *nodes, *lids;
	size_t num_nodes;

	if (!stored)
		writing.code =
			sqlite3_exec(db, "DELETE FROM node; DELETE FROM port; DELETE FROM vport",
				     NULL, NULL, NULL);
	if (!stored && !keep_lids && !writing.code)
		writing.code = sqlite3_exec(db, "DELETE FROM lid", NULL, NULL, NULL);
	num_nodes = write_kind(&writing, fresh, stored ? stored : &nothing, OF_NODES, &nodes);
	write_kind(&writing, fresh, stored ? stored : &nothing, OF_LIDS, &lids);
	for (int i = 0; i < TABLES; i++) {
		sqlite3_finalize(writing.statements[i][0]);
		sqlite3_finalize(writing.statements[i][1]);
	}
	if (!writing.code)
		writing.code =
			stored ? history_record_nodes(db, nodes, num_nodes, time_ms, sure_ms) :
				 history_record(db, time_ms, sure_ms);
	free(nodes);
	free(lids);
	return writing.code;
}

static void bind_subject(struct binder *b, const struct event_subject *subject)
{
	bind_guid(b, subject->guid);
	bind_text(b, subject->guid ? subject->name : NULL);
	bind_int_if(b, subject->guid && subject->port >= 0, subject->port);
}

int events_write(sqlite3 *db, const struct event_record *events, size_t count)
{
	char *trim = xasprintf("DELETE FROM event WHERE id <= (SELECT max(id) FROM event) - %d",
			       EVENTS_KEPT);
	sqlite3_stmt *statement;
	int code = sqlite3_prepare_v2(
		db, "INSERT INTO event VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", -1, &statement,
		NULL);

	for (size_t i = 0; i < count && !code; i++) {
		const struct event_record *event = &events[i];
		struct binder b = { .statement = statement };

		bind_int(&b, event->time_ms);
		bind_text(&b, event->level <= LOG_ERR	  ? "error" :
			      event->level == LOG_WARNING ? "warning" :
							    "info");
		bind_text(&b, event->kind);
		bind_text(&b, event->message);
		bind_subject(&b, &event->node);
		bind_subject(&b, &event->peer);
		code = statement_run(statement);
	}
	sqlite3_finalize(statement);
	if (!code)
		code = sqlite3_exec(db, trim, NULL, NULL, NULL);
	free(trim);
	return code;
}

int blob_write(sqlite3 *db, const struct blob_record *blob)
{
	sqlite3_stmt *statement;
	int code = sqlite3_prepare_v2(db, "REPLACE INTO blob VALUES (?, ?)", -1, &statement, NULL);

	if (code)
		return code;
	sqlite3_bind_text(statement, 1, blob->name, -1, SQLITE_STATIC);
	sqlite3_bind_blob64(statement, 2, blob->data, blob->size, SQLITE_STATIC);
	sqlite3_step(statement);
	return sqlite3_finalize(statement);
}

int lids_read(sqlite3 *db, struct lid_record **lids, size_t *count)
{
	static const char query[] = "SELECT * FROM lid WHERE lid BETWEEN 1 AND 49151"
				    " AND lmc BETWEEN 0 AND 7 ORDER BY left_ms IS NULL, left_ms";
	sqlite3_stmt *row;
	size_t capacity = 0;
	int code = sqlite3_prepare_v2(db, query, -1, &row, NULL);

	*lids = NULL;
	*count = 0;
	while (!code && sqlite3_step(row) == SQLITE_ROW) {
		struct lid_record *lid;

		*lids = xgrow(*lids, &capacity, *count + 1, sizeof(**lids));
		lid = memset(&(*lids)[(*count)++], 0, sizeof(*lid));
		lid->port_guid = column_guid(row, 0);
		lid->lid = sqlite3_column_int(row, 1);
		lid->lmc = sqlite3_column_int(row, 2);
		snprintf(lid->name, sizeof(lid->name), "%s", column_text(row, 3));
		lid_record_set_kind(lid, sqlite3_column_int(row, 4));
		lid->switch_guid = column_guid(row, 5);
		lid->switch_port = sqlite3_column_int(row, 6);
		lid->left_ms = sqlite3_column_int64(row, 7);
	}
	return code ? code : sqlite3_finalize(row);
}

int blob_read(sqlite3 *db, struct blob_record *blob)
{
	sqlite3_stmt *row;
	int code = sqlite3_prepare_v2(db, "SELECT data FROM blob WHERE name = ?", -1, &row, NULL);

	if (code)
		return code;
	sqlite3_bind_text(row, 1, blob->name, -1, SQLITE_STATIC);
	if (sqlite3_step(row) == SQLITE_ROW) {
		const void *data = sqlite3_column_blob(row, 0);

		blob->size = sqlite3_column_bytes(row, 0);
		blob->data = xmemdup(data, blob->size);
	}
	return sqlite3_finalize(row);
}
