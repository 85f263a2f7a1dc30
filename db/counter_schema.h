/* The performance manager's part of each version of the schema. */
#ifndef DB_COUNTER_SCHEMA_H
#define DB_COUNTER_SCHEMA_H

/* clang-format off */
#define V1_COUNTERS(each) \
	each("symbol_errors") each("link_recoveries") each("link_downed") each("rcv_errors") \
	each("rcv_remote_errors") each("rcv_relay_errors") each("xmit_discards") \
	each("xmit_constraint_errors") each("rcv_constraint_errors") each("link_integrity_errors") \
	each("buffer_overruns") each("vl15_dropped") each("xmit_bytes") each("rcv_bytes") \
	each("xmit_packets") each("rcv_packets") each("xmit_wait") each("qp1_dropped") \
	each("unicast_xmit_packets") each("unicast_rcv_packets") each("multicast_xmit_packets") \
	each("multicast_rcv_packets")

#define V1_COLUMN(name)	", " name " INTEGER"
#define V1_SELECT(name)	", c." name
#define V1_NAME(name)	" UNION ALL SELECT '" name "'"
#define V1_WHEN(name)	" WHEN '" name "' THEN " name
#define V1_TIME(ms)	"strftime('%Y-%m-%d %H:%M:%f', " ms " / 1000.0, 'unixepoch') AS time"

/* The views of the totals, with what a later version adds to them. */
#define COUNTER_VIEWS(more_columns, more_cases, more_names) \
	"CREATE VIEW port_counters AS SELECT" \
	" n.name AS node, p.node_guid, n.type, p.port, p.state, f.name AS peer, p.peer_guid," \
	" p.peer_port, p.gbps," \
	" CASE WHEN n.type != 'switch' AND p.peer_guid IS NULL THEN 'down'" \
	"  ELSE coalesce(c.reading, 'pending') END AS reading," \
	V1_TIME("c.time_ms") ", c.xmit_gbps, c.rcv_gbps, c.wait_per_second" V1_COUNTERS(V1_SELECT) \
	more_columns \
	" FROM port p JOIN node n ON n.guid = p.node_guid LEFT JOIN node f ON f.guid = p.peer_guid" \
	" LEFT JOIN counter c ON c.node_guid = p.node_guid AND c.port = p.port WHERE p.port > 0;" \
	\
	"CREATE VIEW counters AS SELECT" \
	" node, node_guid, port, counter, CASE counter" V1_COUNTERS(V1_WHEN) more_cases \
	" END AS total, time, state, reading, peer, peer_guid, peer_port" \
	" FROM port_counters CROSS JOIN (SELECT NULL AS counter WHERE 0" V1_COUNTERS(V1_NAME) \
	more_names ");"

#define COUNTER_SCHEMA_V1 \
	"CREATE TABLE counter (" \
	" id INTEGER PRIMARY KEY, node_guid TEXT NOT NULL, port INTEGER NOT NULL, reading TEXT," \
	" time_ms INTEGER, tally BLOB, xmit_gbps REAL, rcv_gbps REAL, wait_per_second REAL" \
	V1_COUNTERS(V1_COLUMN) ", UNIQUE (node_guid, port));" \
	\
	"CREATE TABLE error_rise (" \
	" id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, node_guid TEXT, port INTEGER," \
	" counter TEXT, amount INTEGER, total INTEGER);" \
	"CREATE INDEX error_rise_time ON error_rise (time_ms);" \
	\
	"CREATE TABLE sample (" \
	" id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, previous INTEGER, ports INTEGER);" \
	/* Its id is that of the sample, shifted left by 24, with that of the counter row. */ \
	"CREATE TABLE traffic (" \
	" id INTEGER PRIMARY KEY, xmit_bytes INTEGER, rcv_bytes INTEGER, xmit_wait INTEGER);" \
	\
	COUNTER_VIEWS("", "", "") \
	\
	"CREATE VIEW error_history AS SELECT " \
	V1_TIME("e.time_ms") ", e.time_ms, n.name AS node, e.node_guid, e.port, e.counter," \
	" e.amount, e.total, f.name AS peer, p.peer_guid, p.peer_port" \
	" FROM error_rise e LEFT JOIN node n ON n.guid = e.node_guid" \
	" LEFT JOIN port p ON p.node_guid = e.node_guid AND p.port = e.port" \
	" LEFT JOIN node f ON f.guid = p.peer_guid;" \
	\
	"CREATE VIEW traffic_history AS SELECT " \
	V1_TIME("s.time_ms") ", s.time_ms, (s.time_ms - b.time_ms) / 1000.0 AS seconds," \
	" n.name AS node, c.node_guid, c.port," \
	" (t.xmit_bytes - u.xmit_bytes) * 8e-6 / (s.time_ms - b.time_ms) AS xmit_gbps," \
	" (t.rcv_bytes - u.rcv_bytes) * 8e-6 / (s.time_ms - b.time_ms) AS rcv_gbps," \
	" (t.xmit_wait - u.xmit_wait) * 1e3 / (s.time_ms - b.time_ms) AS wait_per_second" \
	" FROM sample s JOIN sample b ON b.id = s.previous AND b.time_ms < s.time_ms" \
	" CROSS JOIN counter c CROSS JOIN traffic t ON t.id = s.id << 24 | c.id" \
	" CROSS JOIN traffic u ON u.id = b.id << 24 | c.id LEFT JOIN node n ON n.guid = c.node_guid;"

#define V2_COUNTERS(each) \
	each("fec_corrected_blocks") each("fec_uncorrectable_blocks") each("local_physical_errors") \
	each("malformed_packets") each("rcv_buffer_overruns") each("dlid_mapping_errors") \
	each("vl_mapping_errors") each("looping_errors") each("inactive_discards") \
	each("mtu_discards") each("lifetime_discards") each("hoq_discards")

#define V2_ADD(name) "ALTER TABLE counter ADD COLUMN " name " INTEGER;"

#define COUNTER_SCHEMA_V2 \
	"DROP VIEW counters; DROP VIEW port_counters;" \
	"ALTER TABLE counter ADD COLUMN fec TEXT;" V2_COUNTERS(V2_ADD) \
	COUNTER_VIEWS(", c.fec" V2_COUNTERS(V1_SELECT), V2_COUNTERS(V1_WHEN), V2_COUNTERS(V1_NAME))
/* clang-format on */

#endif
