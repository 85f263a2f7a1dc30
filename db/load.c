/* Builds a model from the node and port tables, trusting nothing in them. */
#include "db/load.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "db/file.h"
#include "db/statement.h"
#include "fabric/names.h"
#include "fabric/rate.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"
#include "util/state_dir.h"

#define LAST_CODE     5 /* of an MTU or a number of VLs */
#define SQLITE_HEADER "SQLite format 3"

/* A row whose columns are being read from left to right. */
struct cursor {
	sqlite3_stmt *row;
	int next;
};

static const char *next_text(struct cursor *c)
{
	return column_text(c->row, c->next++);
}

static unsigned next_number(struct cursor *c)
{
	return sqlite3_column_int(c->row, c->next++);
}

static uint64_t next_guid(struct cursor *c)
{
	return column_guid(c->row, c->next++);
}

/* The code that @name_of spells as the next column, or 0. */
static unsigned next_named(struct cursor *c, const char *(*name_of)(unsigned), unsigned last)
{
	const char *text = next_text(c);

	while (last && strcmp(text, name_of(last)) != 0)
		last--;
	return last;
}

static unsigned next_coded(struct cursor *c, unsigned (*value_of)(unsigned))
{
	unsigned value = next_number(c), code = LAST_CODE;

	while (code && value_of(code) != value)
		code--;
	return code;
}

static bool take_node(struct fabric *fabric, struct cursor *c)
{
	uint64_t guid = next_guid(c);
	unsigned type = next_named(c, node_type_name, NODE_ROUTER), num_ports = next_number(c);
	const char *name = next_text(c);
	struct node *node;

	if (!guid || !type || !num_ports || num_ports > NODE_MAX_PORTS ||
	    fabric_find_node(fabric, guid) || fabric->num_nodes == TOPOLOGY_MAX_NODES)
		return false;
	node = fabric_add_node(fabric, guid, type, num_ports);
	/* A node without a description is stored under the name that was made up for it. */
	if (strcmp(name, node->name) != 0)
		node_set_description(node, name);
	node->system_guid = next_guid(c);
	node->vendor_id = next_number(c);
	node->device_id = next_number(c);
	node->switch_info.enhanced_port0 = next_number(c);
	return true;
}

static struct port *next_port(const struct fabric *fabric, struct cursor *c)
{
	struct node *node = fabric_find_node(fabric, next_guid(c));
	unsigned num = next_number(c);

	return node && num <= node->num_ports && (num || node_is_switch(node)) ? &node->ports[num] :
										 NULL;
}

static bool take_port(struct fabric *fabric, struct cursor *c)
{
	struct port *port = next_port(fabric, c), *peer = next_port(fabric, c);
	uint64_t guid = next_guid(c);
	unsigned lid = next_number(c), lmc = next_number(c), lanes = next_number(c);
	enum link_speed speed = speed_from_name(next_text(c));

	if (!port || lid > LID_PERMISSIVE || lmc > LMC_MAX ||
	    (guid && (!is_end_port(port) || fabric_find_port(fabric, guid))) ||
	    (peer && (!port->num || !peer->num || (peer->peer && peer->peer != port))))
		return false;
	if (guid)
		fabric_set_port_guid(fabric, port, guid);
	if (peer)
		port_link(port, peer);
	if (lanes)
		port_set_rate(port, lanes, speed);
	port->info.lid = lid;
	port->info.lmc = lmc;
	port->info.state = next_named(c, port_state_name, PORT_ACTIVE);
	port->info.phys_state = next_named(c, phys_state_name, PHYS_RECOVERY);
	port->info.mtu_cap = port->info.neighbor_mtu = next_coded(c, mtu_bytes);
	port->info.vl_cap = port->info.operational_vls = next_coded(c, vl_count);
	if (next_number(c) && is_end_port(port))
		fabric->sm_port = port;
	return true;
}

static int read_table(sqlite3 *db, const char *sql, struct fabric *fabric,
		      bool (*take)(struct fabric *fabric, struct cursor *c))
{
	sqlite3_stmt *row;
	int code = sqlite3_prepare_v2(db, sql, -1, &row, NULL);
	bool sound = true;

	if (code)
		return code;
	while (sound && sqlite3_step(row) == SQLITE_ROW)
		sound = take(fabric, &(struct cursor){ .row = row });
	code = sqlite3_finalize(row);
	return sound ? code : SQLITE_CORRUPT;
}

static int read_tables(sqlite3 *db, struct fabric *fabric)
{
	/* Both tables must be from the same moment, though the daemon writes meanwhile. */
	int code = sqlite3_exec(db, "SAVEPOINT load", NULL, NULL, NULL);

	if (code)
		return code;
	code = read_table(db,
			  "SELECT guid, type, num_ports, name, system_guid, vendor_id, device_id,"
			  " enhanced_port0 FROM node",
			  fabric, take_node);
	if (!code)
		code = read_table(db,
				  "SELECT node_guid, port, peer_guid, peer_port, guid, lid, lmc,"
				  " width, speed, state, phys_state, mtu, vls, is_origin FROM port",
				  fabric, take_port);
	sqlite3_exec(db, "RELEASE load", NULL, NULL, NULL);
	return code;
}

struct fabric *db_read_fabric(sqlite3 *db, const char *name, struct error *err)
{
	struct fabric *fabric = fabric_create();

	if (db_judge(name, read_tables(db, fabric), err) == DB_OK) {
		if (fabric->num_nodes)
			return fabric;
		error_format(err, "%s holds no fabric yet; let weftd discover one first", name);
	}
	fabric_destroy(fabric);
	return NULL;
}

static bool is_database(const char *path)
{
	char header[sizeof(SQLITE_HEADER)];
	FILE *file = fopen(path, "re");
	bool is = file && fread(header, sizeof(header), 1, file) == 1 &&
		  !memcmp(header, SQLITE_HEADER, sizeof(header));

	if (file)
		fclose(file);
	return is;
}

static struct fabric *load_database(const char *path, struct error *err)
{
	sqlite3 *db = db_open_for_reading(path, err);
	struct fabric *fabric = db ? db_read_fabric(db, path, err) : NULL;

	sqlite3_close(db);
	return fabric;
}

struct fabric *fabric_load(const char *path, struct error *err)
{
	struct fabric *fabric;
	struct stat status;
	char *inside;

	if (stat(path, &status))
		return topology_read(path, err);
	if (!S_ISDIR(status.st_mode))
		return S_ISREG(status.st_mode) && is_database(path) ? load_database(path, err) :
								      topology_read(path, err);
	inside = xasprintf("%s/" STATE_DATABASE, path);
	fabric = load_database(inside, err);
	free(inside);
	return fabric;
}
