/* Copies the model into flat rows, and writes the difference between two such copies. */
#include "db/rows.h"

#include <stdio.h>
#include <string.h>
#include <syslog.h>

#include "db/difference.h"
#include "db/statement.h"
#include "fabric/names.h"
#include "fabric/rate.h"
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

enum {
	NODES,
	PORTS,
	LIDS,
	TABLES
};

struct state_rows {
	struct rows {
		char *data;
		size_t count;
	} tables[TABLES];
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

static void bind_lid(struct binder *b, const void *row)
{
	const struct lid_record *lid = row;

	bind_guid(b, lid->port_guid);
	bind_int(b, lid->lid);
	bind_int(b, lid->lmc);
	bind_text(b, lid->name);
	bind_int(b, lid->is_aggregation);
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

struct state_rows *state_rows_take(const struct fabric *fabric, struct lid_record *lids,
				   size_t num_lids)
{
	struct node_row *nodes = xcalloc(fabric->num_nodes, sizeof(*nodes));
	struct state_rows *snapshot = xmalloc(sizeof(*snapshot));
	struct port_row *ports;
	size_t num_ports = 0;

	for_each_node(node, fabric)
		num_ports += node->num_ports + node_is_switch(node);
	ports = xcalloc(num_ports, sizeof(*ports));
	num_ports = 0;
	for_each_node(node, fabric) {
		copy_node(&nodes[node->index], node);
		/* Nothing is known of an adapter's other ports, which may be in another subnet. */
		for_each_port(port, node)
			if (node_is_switch(node) || port->peer || port == fabric->sm_port)
				copy_port(&ports[num_ports++], port, port == fabric->sm_port);
	}
	*snapshot = (struct state_rows){ {
		[NODES] = { (char *)nodes, fabric->num_nodes },
		[PORTS] = { (char *)ports, num_ports },
		[LIDS] = { (char *)lids, num_lids },
	} };
	return snapshot;
}

void state_rows_free(struct state_rows *snapshot)
{
	for (int i = 0; snapshot && i < TABLES; i++)
		free(snapshot->tables[i].data);
	free(snapshot);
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

static int write_difference(sqlite3 *db, const struct table *table, struct rows fresh,
			    struct rows stored)
{
	sqlite3_stmt *put = NULL, *remove = NULL;
	int code = sqlite3_prepare_v2(db, table->put, -1, &put, NULL);
	struct difference rest = { fresh.data,	    stored.data,  fresh.count,	stored.count,
				   table->row_size, compare_keys, (void *)table };
	const void *row;
	bool is_gone;

	if (!code)
		code = sqlite3_prepare_v2(db, table->remove, -1, &remove, NULL);
	while (!code && (row = difference_next(&rest, &is_gone)))
		code = write_row(table, is_gone ? remove : put, row);
	sqlite3_finalize(put);
	sqlite3_finalize(remove);
	return code;
}

int state_rows_write(sqlite3 *db, struct state_rows *fresh, const struct state_rows *stored,
		     bool keep_lids)
{
	static const struct state_rows nothing;
	int code = SQLITE_OK;

	if (!stored) {
		code = sqlite3_exec(db, "DELETE FROM node; DELETE FROM port", NULL, NULL, NULL);
		if (!code && !keep_lids)
			code = sqlite3_exec(db, "DELETE FROM lid", NULL, NULL, NULL);
		stored = &nothing;
	}
	for (int i = 0; i < TABLES && !code; i++) {
		struct rows *rows = &fresh->tables[i];

		qsort(rows->data, rows->count, tables[i].row_size, tables[i].compare);
		code = write_difference(db, &tables[i], *rows, stored->tables[i]);
	}
	return code;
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
		lid->is_aggregation = sqlite3_column_int(row, 4);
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
