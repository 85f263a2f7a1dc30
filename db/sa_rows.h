/* What hosts have registered with the SA, as flat rows: in the database, and as bytes. */
#ifndef DB_SA_ROWS_H
#define DB_SA_ROWS_H

#include <sqlite3.h>

#include "util/pack.h"

/* GIDs are text as IPv6 addresses are. */
#define SA_SCHEMA_V1                                                                               \
	"CREATE TABLE sa_group ("                                                                  \
	" mgid TEXT PRIMARY KEY, mlid INTEGER, pkey INTEGER, qkey INTEGER, mtu_code INTEGER,"      \
	" mbps INTEGER, lifetime INTEGER, sl INTEGER, traffic_class INTEGER, flow_label INTEGER,"  \
	" hop_limit INTEGER, permanent INTEGER"                                                    \
	") WITHOUT ROWID;"                                                                         \
	"CREATE TABLE sa_member ("                                                                 \
	" mgid TEXT, guid TEXT, port_guid TEXT, join_state INTEGER, by_proxy INTEGER,"             \
	" PRIMARY KEY (mgid, guid)"                                                                \
	") WITHOUT ROWID;"                                                                         \
	"CREATE TABLE sa_service ("                                                                \
	" id TEXT, gid TEXT, pkey INTEGER, port_guid TEXT, lease INTEGER, expires_ms INTEGER,"     \
	" name BLOB, label TEXT, data BLOB, key_digest BLOB, PRIMARY KEY (id, gid, pkey)"          \
	") WITHOUT ROWID;"                                                                         \
	"CREATE TABLE sa_subscription ("                                                           \
	" port_guid TEXT, position INTEGER, guid TEXT, qpn INTEGER, gid TEXT, lid_first INTEGER,"  \
	" lid_last INTEGER, is_generic INTEGER, type INTEGER, number INTEGER, producer INTEGER,"   \
	" response_time INTEGER, pkey INTEGER, sl INTEGER, has_grh INTEGER, trusted INTEGER,"      \
	" PRIMARY KEY (port_guid, position)"                                                       \
	") WITHOUT ROWID;"                                                                         \
	"CREATE TABLE sa_alias ("                                                                  \
	" port_guid TEXT, slot INTEGER, guid TEXT, PRIMARY KEY (port_guid, slot)"                  \
	") WITHOUT ROWID;"                                                                         \
	"CREATE VIEW multicast_groups AS SELECT"                                                   \
	" mgid, mlid, pkey & 32767 AS pkey, qkey, 128 << mtu_code AS mtu, mbps / 1000.0 AS gbps,"  \
	" sl, permanent, (SELECT count(*) FROM sa_member m WHERE m.mgid = g.mgid) AS members"      \
	" FROM sa_group g;"                                                                        \
	"CREATE VIEW multicast_members AS SELECT"                                                  \
	" m.mgid, g.mlid, l.name AS node, m.port_guid, l.lid, m.guid, m.join_state"                \
	" FROM sa_member m JOIN sa_group g USING (mgid) LEFT JOIN lid l USING (port_guid);"        \
	"CREATE VIEW services AS SELECT"                                                           \
	" s.label AS name, s.id, s.gid, s.pkey & 32767 AS pkey, l.name AS node, s.port_guid,"      \
	" s.key_digest != zeroblob(32) AS has_key, s.data,"                                        \
	" strftime('%Y-%m-%d %H:%M:%f', nullif(s.expires_ms, 0) / 1000.0, 'unixepoch') AS expires" \
	" FROM sa_service s LEFT JOIN lid l USING (port_guid);"                                    \
	"CREATE VIEW subscriptions AS SELECT"                                                      \
	" l.name AS node, s.port_guid, s.guid, s.is_generic, nullif(s.number, 65535) AS trap,"     \
	" nullif(s.gid, '::') AS about_gid, nullif(s.lid_first, 65535) AS about_lid_first,"        \
	" iif(s.lid_first = 65535, NULL, max(s.lid_first, s.lid_last)) AS about_lid_last"          \
	" FROM sa_subscription s LEFT JOIN lid l USING (port_guid);"                               \
	"CREATE VIEW alias_guids AS SELECT"                                                        \
	" l.name AS node, a.port_guid, l.lid, a.slot, a.guid"                                      \
	" FROM sa_alias a LEFT JOIN lid l USING (port_guid);"

/* Each row begins with its key. A GID is its two halves. */
struct group_row {
	uint64_t mgid[2];
	uint32_t qkey, flow_label, mbps;
	uint16_t mlid, pkey;
	uint8_t mtu, lifetime, sl, traffic_class, hop_limit, permanent;
};

struct member_row {
	uint64_t mgid[2], guid;
	uint64_t port_guid;
	uint8_t join_state, by_proxy;
};

struct service_row {
	uint64_t id, gid[2];
	uint16_t pkey;
	uint32_t lease;
	uint64_t port_guid;
	int64_t expires_ms; /* 0 for never */
	uint8_t name[64], data[64], key_digest[32];
	char label[65]; /* the name, made printable; only in the database */
};

struct subscription_row {
	uint64_t port_guid;
	uint16_t index;
	uint16_t lid_first, lid_last, type, number, pkey;
	uint64_t guid, gid[2];
	uint32_t qpn, producer;
	uint8_t is_generic, response_time, sl, has_grh, trusted;
};

struct alias_row {
	uint64_t port_guid;
	uint8_t slot;
	uint64_t guid;
};

enum sa_row_kind {
	SA_GROUP_ROWS,
	SA_ALIAS_ROWS,
	SA_MEMBER_ROWS,
	SA_SERVICE_ROWS,
	SA_SUBSCRIPTION_ROWS,
	SA_ROW_KINDS
};

struct sa_rows {
	struct sa_row_list {
		void *rows;
		size_t count, capacity;
	} of[SA_ROW_KINDS];
};

struct sa_rows *sa_rows_create(void);
/* The void pointers here are struct sa_rows, so that these fit store.h. */
void sa_rows_free(void *rows);

/* A new row of zeros, valid until the next. Rows are compared as bytes, so set members singly. */
void *sa_rows_add(struct sa_rows *rows, enum sa_row_kind kind);

/* These return SQLite codes. Writing sorts @rows, and touches only those that differ. */
int sa_rows_read(sqlite3 *db, void *rows);
int sa_rows_write(sqlite3 *db, void *rows);

void sa_rows_pack(const struct sa_rows *rows, struct packer *out);
/* Check in->failed. */
void sa_rows_unpack(struct sa_rows *rows, struct unpacker *in);

#endif
