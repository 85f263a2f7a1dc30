/*
 * What release 0.1.0 stored and sent opens whole. That release made the samples in
 * tests/fixtures/0.1.0, which never change, on the site below:
 *
 * A master on h0 and a standby on h5 had different partitions. h2 had a service and a
 * subscription, and h3 an alias GUID in a group with h1. h15 had left, leaf2:5 was drained and
 * leaf3:5 quarantined. The snapshot is the master's. The state folder is the standby's, once it had
 * taken over and kept the master's partitions.
 */
#include <inttypes.h>

#include "fabric/name_map.h"
#include "mad/keyring.h"
#include "sm/ha/replication/snapshot.h"
#include "tests/config/site.h"
#include "util/alloc.h"
#include "util/line_reader.h"
#include "util/state_dir.h"

#define OLD_M_KEY  "0x5ec2e7c3"
#define GROUP_MLID 0xc002
#define ALIAS	   0x0011223344556677
#define SERVICE_ID 0x8000000000000005

#define KEYS \
	"m_key_per_port TRUE\nkey_mgr_seed 0x5ec2e7d4\nm_key_protection_level 2\nsm_key 0x5ec2e7e5\n"
#define OPEN_DEFAULT "Default=0x7fff, ipoib: ALL=full;\n"
#define MASTERS_PARTITIONS \
	OPEN_DEFAULT "blue=0x10, ipoib: @h1=full, @h2=limited, \"storage*\"=full;\n"
#define STANDBYS_PARTITIONS OPEN_DEFAULT "blue=0x10, ipoib: @h1=full, @h2=limited;\n"

static const char *flags_with(const char *m_key, const char *partitions)
{
	char names[64], settings[1024];

	snprintf(names, sizeof(names), "0x%" PRIx64 " \"storage 1\"\n", rig_node(rig, "h3")->guid);
	snprintf(
		settings, sizeof(settings),
		KEYS
		"m_key %s\nqos TRUE\nqos_high_limit 4\nnode_name_map_name %s\nqos_policy_file %s\n",
		m_key, site_write("names", names),
		site_write("policy", "qos-ulps\ndefault : 0\nipoib : 1\nend-qos-ulps\n"));
	return site_flags(settings, partitions);
}

static struct line_reader open_sample(const char *name)
{
	char *path = xasprintf("%s/tests/fixtures/0.1.0/%s", getenv("top_srcdir") ?: "..", name);
	struct line_reader reader;
	struct error err;

	ck_assert_msg(!line_reader_open_path(&reader, path, 1, &err), "%s", err.text);
	reader.name = name;
	free(path);
	return reader;
}

/* With @addition at its end, as a later release might write it. */
static void install_file(const char *state_dir, const char *name, const char *addition)
{
	struct line_reader sample = open_sample(name);
	char *path = xasprintf("%s/%s", state_dir, name);
	FILE *out = fopen(path, "w");

	fprintf(out, "%s%s", sample.text, addition);
	fclose(out);
	free(path);
	line_reader_close(&sample);
}

static void install_database(const char *state_dir, bool with_additions)
{
	struct line_reader sample = open_sample("fabric.sql");
	char *path = xasprintf("%s/" STATE_DATABASE, state_dir);
	sqlite3 *db;

	ck_assert(!sqlite3_open(path, &db) && !sqlite3_exec(db, sample.text, NULL, NULL, NULL));
	if (with_additions)
		ck_assert(!sqlite3_exec(
			db,
			"UPDATE blob SET data = CAST(data || 'more' AS BLOB) WHERE name != 'routing history';"
			"INSERT INTO blob VALUES ('of a later release', x'01')",
			NULL, NULL, NULL));
	sqlite3_close(db);
	free(path);
	line_reader_close(&sample);
}

static struct snapshot *read_snapshot(void)
{
	struct line_reader sample = open_sample("snapshot");
	char *line = line_reader_next_content(&sample);
	uint64_t digest = strtoull(line, &line, 16);
	uint32_t index_size = strtoul(line, &line, 10);
	struct snapshot_reading reading = { 0 };
	struct snapshot *snapshot;
	size_t size = 0;

	ck_assert(snapshot_reading_begin(&reading, digest, index_size, strtoul(line, NULL, 10)));
	snapshot = reading.snapshot;
	free(reading.missing);
	while ((line = line_reader_next_content(&sample)))
		for (; *line && size < snapshot->size; line += 2)
			snapshot->bytes[size++] =
				strtoul((char[]){ line[0], line[1], 0 }, NULL, 16);
	line_reader_close(&sample);
	ck_assert(size == snapshot->size && snapshot_is_intact(snapshot));
	return snapshot;
}

/* The fabric as the master left it, and a standby that has not run yet. */
static struct daemon *begin_site(void)
{
	struct daemon *standby;

	rig = rig_create(SMALL_TREE, 1);
	master = rig_start(rig, "h0", flags_with(OLD_M_KEY, MASTERS_PARTITIONS));
	rig_converge(rig);
	sim_pull(port_of("h15"));
	rig_settle(rig);
	daemon_stop(master);
	standby = rig_start(rig, "h5", "");
	daemon_stop(standby);
	free(standby->state_dir);
	standby->state_dir = xstrdup(unit_scratch_dir());
	return standby;
}

static void assert_all_is_there(struct daemon *daemon)
{
	struct path_record path = { .sgid = gid_of("h1"), .dgid = { GID_LOCAL_PREFIX, ALIAS } };
	struct service_record service = { .id = SERVICE_ID };

	await_master(daemon);
	rig_assert(rig, status_says(daemon, "(0x0200000000100040) port 3 is drained"));
	rig_assert(rig, status_says(daemon, "(0x0200000000100030) port 5 is quarantined"));
	/* Its own file would take h3 out of the partition. */
	rig_assert(rig, status_says(daemon, "keep the partitions that they were found with"));
	assert_keys("h3", "ffff 8010");
	ck_assert_int_eq(daemon_sql(daemon, "SELECT lid FROM lid WHERE name = 'h15'"), 16);

	ck_assert(!ask_path(on("h1"), SA_GET, MASK_PATH_BY_GIDS, &path) &&
		  path.dlid == lid_of("h3"));
	ck_assert(copies("h1", GROUP_MLID, "h3") == 1 && sim_guid(port_of("h3"), 1) == ALIAS);
	ck_assert(!ask_service(on("h1"), SA_GET, 1, &service));
	ck_assert_str_eq(service.name, "it's \"old\"");
	ck_assert_int_eq(ask_service(on("h1"), SA_DELETE, 1, &service), SA_STATUS(REQ_DENIED));
	on("h2");
	join("h1", test_group(2), JOIN_FULL);
	rig_run_until(rig, reports_of(on("h2"), 66, test_group(2)));
}

TEST_LOOP(a_released_state_folder_opens_whole, 2)
{
	struct daemon *daemon = begin_site();
	const char *addition = _i ? "n2n_key 1 two\n" : "";
	struct name_map *names;

	install_database(daemon->state_dir, _i);
	install_file(daemon->state_dir, STATE_KEYS, addition);
	install_file(daemon->state_dir, STATE_CABLES, addition);
	install_file(daemon->state_dir, "node-names", "");
	names = name_map_find(NULL, daemon->state_dir);
	ck_assert_str_eq(name_map_get(names, rig_node(rig, "h3")->guid), "storage 1");
	name_map_free(names);

	/* With another M_Key, only the stored keys and cables let it in. */
	daemon_start(daemon, flags_with("0x77", STANDBYS_PARTITIONS));
	assert_all_is_there(daemon);
	ck_assert_int_eq(daemon_events(daemon, "converged"), 2);
	end();
}

static int compare_with_export(void *self, struct unpacker *in, struct error *err)
{
	const struct bound_section *section = self;
	struct packer own = { 0 };

	section->ops->export(section->self, &own);
	ck_assert_msg(own.size == in->left && !memcmp(own.data, in->at, own.size),
		      "\"%s\" has another layout", section->ops->name);
	free(own.data);
	return 0;
}

/* Fails unless @daemon would send the section @name as it is in @snapshot. */
static void assert_exports(struct daemon *daemon, const struct snapshot *snapshot, const char *name)
{
	struct replicated_section comparison = { .name = name, .import = compare_with_export };
	struct bound_section own = *core_sections(daemon->sm->core);
	struct error err;

	for (size_t i = 1; own.ops && strcmp(own.ops->name, name) != 0; i++)
		own = core_sections(daemon->sm->core)[i];
	ck_assert_msg(own.ops, "there is no section \"%s\"", name);
	ck_assert(!snapshot_import((struct bound_section[]){ { &comparison, &own }, { 0 } },
				   snapshot, NULL, &err));
}

TEST(a_released_snapshot_opens_whole_and_is_sent_on_unchanged)
{
	static const char *const names[] = { "cables", "drains", "quarantine", "routing history",
					     "sa" };
	struct daemon *daemon = begin_site();
	struct snapshot *snapshot = read_snapshot();
	struct error err;

	install_file(daemon->state_dir, STATE_CABLES, "");
	daemon_start(daemon, flags_with(OLD_M_KEY, STANDBYS_PARTITIONS));
	keeper_set_doubt(daemon->sm->keeper, DOUBT_FOREIGN); /* as under the master that sent it */
	ck_assert_msg(!snapshot_import(core_sections(daemon->sm->core), snapshot, NULL, &err), "%s",
		      err.text);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_exports(daemon, snapshot, names[i]);
	assert_all_is_there(daemon);
	/* Until it manages them, it counts all ports as absent. */
	assert_exports(daemon, snapshot, "lids");
	snapshot_release(snapshot);
	end();
}

/* If a digest changed, an upgraded standby would take the master's partitions for other ones. */
TEST(the_digests_of_the_settings_are_the_released_ones)
{
	struct snapshot *snapshot = read_snapshot();

	begin_site();
	daemon_start(master, NULL);
	rig_converge(rig);
	assert_exports(master, snapshot, "settings");
	snapshot_release(snapshot);
	end();
}
