/*
 * The schema as a list of migrations. A released migration never changes: append a new one.
 * The views are the public interface, so they may gain columns but not lose or redefine any.
 *
 * GUIDs are text, "0x" and 16 digits, because SQLite's integers are signed and shown in decimal.
 */
#include "db/schema.h"

#include "db/counter_schema.h"
#include "db/sa_rows.h"
#include "util/alloc.h"

static const char version1[] =
	"CREATE TABLE node ("
	" guid TEXT PRIMARY KEY, type TEXT NOT NULL, name TEXT NOT NULL, num_ports INTEGER NOT NULL,"
	" system_guid TEXT, vendor_id INTEGER, device_id INTEGER, enhanced_port0 INTEGER"
	") WITHOUT ROWID;"

	"CREATE TABLE port ("
	" node_guid TEXT, port INTEGER, guid TEXT, lid INTEGER, lmc INTEGER, state TEXT,"
	" phys_state TEXT, width INTEGER, speed TEXT, gbps REAL, mtu INTEGER, vls INTEGER,"
	" peer_guid TEXT, peer_port INTEGER, is_origin INTEGER, PRIMARY KEY (node_guid, port)"
	") WITHOUT ROWID;"

	"CREATE TABLE lid ("
	" port_guid TEXT PRIMARY KEY, lid INTEGER NOT NULL, lmc INTEGER NOT NULL, name TEXT,"
	" is_aggregation INTEGER, switch_guid TEXT, switch_port INTEGER, left_ms INTEGER"
	") WITHOUT ROWID;"

	"CREATE TABLE event ("
	" id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, severity TEXT NOT NULL,"
	" kind TEXT NOT NULL, message TEXT NOT NULL, node_guid TEXT, node TEXT, port INTEGER,"
	" peer_guid TEXT, peer TEXT, peer_port INTEGER);"

	/* history.c. What is still there sorts last, and what is to be forgotten first. */
	"CREATE TABLE history (start_ms INTEGER NOT NULL, latest_ms INTEGER NOT NULL);"

	"CREATE TABLE node_span ("
	" until_ms INTEGER, guid TEXT, from_ms INTEGER, type TEXT, name TEXT, num_ports INTEGER,"
	" PRIMARY KEY (until_ms, guid)"
	") WITHOUT ROWID;"

	"CREATE TABLE cable_span ("
	" until_ms INTEGER, node_guid TEXT, port INTEGER, from_ms INTEGER, peer_guid TEXT,"
	" peer_port INTEGER, width INTEGER, speed TEXT, PRIMARY KEY (until_ms, node_guid, port)"
	") WITHOUT ROWID;"

	"CREATE TABLE blob (name TEXT PRIMARY KEY, data BLOB NOT NULL);"

	"CREATE VIEW ports AS SELECT"
	" n.name AS node, p.node_guid, n.type, p.port, p.guid AS port_guid, p.lid, p.lmc, p.state,"
	" p.phys_state, p.width, p.speed, p.gbps, p.mtu, p.vls, f.name AS peer, p.peer_guid,"
	" p.peer_port"
	" FROM port p JOIN node n ON n.guid = p.node_guid LEFT JOIN node f ON f.guid = p.peer_guid;"

	"CREATE VIEW hosts AS SELECT"
	" node AS name, node_guid AS guid, type, port, port_guid, lid, lmc, state, width, speed, gbps,"
	" peer, peer_guid, peer_port"
	" FROM ports WHERE type != 'switch' AND peer_guid IS NOT NULL;"

	"CREATE VIEW switches AS SELECT"
	" n.name, n.guid, p.lid, n.num_ports AS ports,"
	" (SELECT count(*) FROM port a"
	"  WHERE a.node_guid = n.guid AND a.port > 0 AND a.state = 'Active') AS active_ports,"
	" n.enhanced_port0, n.system_guid, n.vendor_id, n.device_id"
	" FROM node n JOIN port p ON p.node_guid = n.guid AND p.port = 0;"

	"CREATE VIEW links AS SELECT"
	" node, node_guid, port, peer, peer_guid, peer_port, state, width, speed, gbps, mtu, vls"
	" FROM ports WHERE (node_guid, port) <= (peer_guid, peer_port);"

	"CREATE VIEW events AS SELECT"
	" id, strftime('%Y-%m-%d %H:%M:%f', time_ms / 1000.0, 'unixepoch') AS time, severity, kind,"
	" node, node_guid, port, peer, peer_guid, peer_port, message"
	" FROM event;"

	COUNTER_SCHEMA_V1 SA_SCHEMA_V1;

static const char version2[] =
	"CREATE TABLE vport ("
	" node_guid TEXT, port INTEGER, vport INTEGER, guid TEXT, vnode_guid TEXT, lid INTEGER,"
	" state TEXT, name TEXT, PRIMARY KEY (node_guid, port, vport)"
	") WITHOUT ROWID;"

	"CREATE VIEW virtual_ports AS SELECT"
	" n.name AS node, v.node_guid, v.port, v.vport, v.guid AS port_guid, v.vnode_guid, v.lid,"
	" v.state, v.name"
	" FROM vport v JOIN node n ON n.guid = v.node_guid;"

	COUNTER_SCHEMA_V2;

static const char *const migrations[] = { version1, version2 };

int schema_version(void)
{
	return ARRAY_SIZE(migrations);
}

int schema_migrate(sqlite3 *db, int from)
{
	char *stamp = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
				SCHEMA_APPLICATION_ID, schema_version());
	int code = sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL);

	for (int version = from; version < schema_version() && !code; version++)
		code = sqlite3_exec(db, migrations[version], NULL, NULL, NULL);
	if (!code)
		code = sqlite3_exec(db, stamp, NULL, NULL, NULL);
	if (code)
		sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
	free(stamp);
	return code;
}
