/* What weftd's main() does, on the simulator; and the waiting and judging that scenarios share. */
#include "tests/scenario/rig.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/file.h"
#include "fabric/generate.h"
#include "fabric/topology_read.h"
#include "tests/scenario/oracle.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_virtual.h"
#include "util/state_dir.h"
#include "util/work.h"

#define MOST_WORK      (16 * WORK_SLICE)
#define LINES_SHOWN    40
#define MAX_ARGUMENTS  32
#define CHECK_INTERVAL (20 * NS_PER_MS)

static void keep_line(int level, const char *message, void *arg)
{
	struct rig *rig = arg;

	rig->log = xgrow(rig->log, &rig->log_capacity, rig->num_lines + 1, sizeof(*rig->log));
	rig->log[rig->num_lines] =
		xasprintf("%10.4f %s", (double)loop_now(rig->loop) / NS_PER_SEC, message);
	if (getenv("RIG_VERBOSE"))
		fprintf(stderr, "%s\n", rig->log[rig->num_lines]);
	rig->num_lines++;
}

void rig_forget_log(struct rig *rig)
{
	while (rig->num_lines)
		free(rig->log[--rig->num_lines]);
	free(rig->log);
	rig->log = NULL;
	rig->log_capacity = 0;
}

void rig_fail(const struct rig *rig, const char *format, ...)
{
	char why[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	for (size_t i = rig->num_lines - MIN(rig->num_lines, LINES_SHOWN); i < rig->num_lines; i++)
		fprintf(stderr, "%s\n", rig->log[i]);
	ck_abort_msg("%s, at %.4f s: %s", rig->name, (double)loop_now(rig->loop) / NS_PER_SEC, why);
	abort();
}

const char *rig_file(const char *name, const char *text)
{
	static char paths[64][256];
	static unsigned used;
	char *path = paths[used++ % ARRAY_SIZE(paths)];
	FILE *file;

	snprintf(path, sizeof(paths[0]), "%s/%s", unit_scratch_dir(), name);
	file = fopen(path, "w");
	ck_assert_ptr_nonnull(file);
	fputs(text, file);
	fclose(file);
	return path;
}

struct rig *rig_create(const char *fabric, uint64_t seed)
{
	bool generated = fabric_is_spec(fabric);
	struct rig *rig = xcalloc(1, sizeof(*rig));
	struct error err;
	struct fabric *model = generated ? fabric_generate(fabric, &err) :
					   topology_read(rig_file("fabric.net", fabric), &err);

	ck_assert_msg(model, "%s", err.text);
	rig->name = xasprintf("%s, seed %" PRIu64, generated ? fabric : "the given fabric", seed);
	rig->loop = loop_virtual_create();
	rig->sim = sim_create(model, rig->loop, seed);
	log_to_sink(keep_line, rig);
	log_set_level(unit_setting("RIG_VERBOSE", 0) > 1 ? LOG_DEBUG : LOG_INFO);
	return rig;
}

static void check_work(const struct rig *rig, uint64_t steps)
{
	if (steps > MOST_WORK)
		rig_fail(rig, "one callback took %" PRIu64 " steps", steps);
}

static void record_trace(const struct rig *rig)
{
	const char *path = getenv("RIG_TRACES");
	FILE *file = path ? fopen(path, "a") : NULL;

	if (!file)
		return;
	fprintf(file, "%s on %s: %" PRIu64 " packets, %016" PRIx64 "\n", tcase_name(), rig->name,
		sim_packets(rig->sim), sim_trace_hash(rig->sim));
	fclose(file);
}

void rig_destroy(struct rig *rig)
{
	struct error err;

	record_trace(rig);
	check_work(rig, loop_virtual_most_work(rig->loop));
	if (sim_check_violations(rig->sim, &err))
		rig_fail(rig, "%s", err.text);
	for (size_t i = 0; i < rig->num_daemons; i++) {
		if (rig->daemons[i].sm)
			daemon_stop(&rig->daemons[i]);
		free(rig->daemons[i].state_dir);
		free(rig->daemons[i].flags);
	}
	sim_destroy(rig->sim);
	loop_destroy(rig->loop);
	log_to_sink(NULL, NULL);
	rig_forget_log(rig);
	free(rig->name);
	free(rig);
}

struct node *rig_node(const struct rig *rig, const char *name)
{
	return sim_node(rig->sim, name);
}

struct port *rig_port(const struct rig *rig, const char *name, unsigned number)
{
	return sim_port(rig->sim, name, number);
}

static void configure(struct daemon *daemon)
{
	char *words = xasprintf("weftd --state-dir %s %s", daemon->state_dir, daemon->flags);
	char *argv[MAX_ARGUMENTS] = { 0 }, *rest = words;
	struct error err;
	int argc = 0;

	while (argc < MAX_ARGUMENTS - 1 && (argv[argc] = strtok_r(rest, " ", &rest)))
		argc++;
	config_init(&daemon->config);
	if (config_from_arguments(&daemon->config, argc, argv, &err))
		rig_fail(daemon->rig, "%s", err.text);
	free(words);
}

static char *database_of(const struct daemon *daemon)
{
	return xasprintf("%s/" STATE_DATABASE, daemon->state_dir);
}

void daemon_start(struct daemon *daemon, const char *flags)
{
	char *path = database_of(daemon);
	struct error err;
	struct loop *loop;

	if (flags) {
		free(daemon->flags);
		daemon->flags = xstrdup(flags);
	}
	configure(daemon);
	daemon->transport = sim_open(daemon->port);
	loop = sim_process_loop(daemon->transport);
	daemon->store = store_open(loop, path, &err);
	if (daemon->store)
		daemon->sm = manager_create(loop, daemon->transport, &daemon->config, daemon->store,
					    &err);
	if (!daemon->sm)
		rig_fail(daemon->rig, "%s", err.text);
	daemon->oracle = oracle_create(daemon);
	free(path);
}

struct daemon *rig_start_on(struct rig *rig, struct port *port, const char *flags)
{
	struct daemon *daemon = &rig->daemons[rig->num_daemons];

	ck_assert_uint_lt(rig->num_daemons++, RIG_MAX_DAEMONS);
	*daemon = (struct daemon){ .rig = rig,
				   .port = port,
				   .state_dir = xstrdup(unit_scratch_dir()) };
	daemon_start(daemon, flags ? flags : "");
	return daemon;
}

struct daemon *rig_start(struct rig *rig, const char *node, const char *flags)
{
	return rig_start_on(rig, rig_port(rig, node, !node_is_switch(rig_node(rig, node))), flags);
}

void daemon_stop(struct daemon *daemon)
{
	oracle_check_database(daemon->oracle);
	manager_destroy(daemon->sm);
	oracle_destroy(daemon->oracle);
	store_close(daemon->store);
	config_free(&daemon->config);
	daemon->sm = NULL;
}

/* The daemon has to be freed, and that writes; so what was on the disk before is put back. */
/* Gives @to the policy's files of @from, in place of its own. */
static void link_policy(const char *from, const char *to)
{
	char *theirs = xasprintf("%s/" STATE_POLICY "*", to),
	     *ours = xasprintf("%s/" STATE_POLICY "*", from);
	glob_t old = { 0 }, fresh = { 0 };

	glob(theirs, 0, NULL, &old);
	glob(ours, 0, NULL, &fresh);
	for (size_t i = 0; i < old.gl_pathc; i++)
		unlink(old.gl_pathv[i]);
	for (size_t i = 0; i < fresh.gl_pathc; i++) {
		char *path = xasprintf("%s%s", to, fresh.gl_pathv[i] + strlen(from));

		/* A test may have put a folder there, so that the file cannot be written. */
		ck_assert(!link(fresh.gl_pathv[i], path) || errno == EPERM || errno == EEXIST);
		free(path);
	}
	globfree(&old);
	globfree(&fresh);
	free(theirs);
	free(ours);
}

void daemon_kill(struct daemon *daemon)
{
	char *aside = xasprintf("%s/committed", daemon->state_dir);
	char *path = database_of(daemon), *copy = xasprintf("%s.committed", path);
	char *vacuum = xasprintf("VACUUM INTO '%s'", copy);
	char *mark = xasprintf("%s" STATE_CURRENT_SUFFIX, path), *kept = xasprintf("%s.kept", mark);
	bool copied, is_marked = !rename(mark, kept);
	sqlite3 *db;

	copied = !sqlite3_open(path, &db) && !sqlite3_exec(db, vacuum, NULL, NULL, NULL);
	sqlite3_close(db);
	mkdir(aside, 0700);
	link_policy(daemon->state_dir, aside);
	daemon_stop(daemon);
	link_policy(aside, daemon->state_dir);
	free(aside);
	rig_assert(daemon->rig, copied && !rename(copy, path));
	rig_assert(daemon->rig, !(is_marked ? rename(kept, mark) : remove(mark)));
	free(kept);
	free(mark);
	free(vacuum);
	free(copy);
	free(path);
}

static void keep_reply(json_t *reply, void *kept)
{
	*(json_t **)kept = reply;
}

json_t *daemon_execute(struct daemon *daemon, const json_t *request, bool may_change)
{
	struct deferred_reply *later = NULL;
	uint64_t began = work_steps;
	json_t *reply = api_execute(manager_api(daemon->sm), request, may_change, &later);

	check_work(daemon->rig, work_steps - began);
	if (later)
		*later = (struct deferred_reply){ keep_reply, &reply };
	rig_run_until(daemon->rig, reply);
	return reply;
}

json_t *daemon_ask(struct daemon *daemon, const char *request)
{
	json_t *parsed = json_loads(request, 0, NULL);
	json_t *reply = daemon_execute(daemon, parsed, true);

	json_decref(parsed);
	return reply;
}

int64_t daemon_sql(struct daemon *daemon, const char *query)
{
	char *path = database_of(daemon);
	sqlite3_stmt *statement;
	struct error err;
	int64_t value;
	sqlite3 *db;

	rig_run_until(daemon->rig, !daemon->sm || store_is_current(daemon->store));
	if (daemon->sm)
		oracle_check_database(daemon->oracle);
	db = db_open_for_reading(path, &err);
	if (!db)
		rig_fail(daemon->rig, "%s", err.text);
	if (sqlite3_prepare_v2(db, query, -1, &statement, NULL) ||
	    sqlite3_step(statement) != SQLITE_ROW)
		rig_fail(daemon->rig, "%s: %s", query, sqlite3_errmsg(db));
	value = sqlite3_column_int64(statement, 0);
	sqlite3_finalize(statement);
	sqlite3_close(db);
	free(path);
	return value;
}

int64_t daemon_events(struct daemon *daemon, const char *kind)
{
	char query[128];

	snprintf(query, sizeof(query), "SELECT count(*) FROM events WHERE kind = '%s'", kind);
	return daemon_sql(daemon, query);
}

bool daemon_has_problem(struct daemon *daemon, const char *text)
{
	struct manager_status status = manager_status(daemon->sm);

	for (size_t i = 0; i < MIN(status.num_problems, PROBLEMS_LISTED); i++)
		if (strstr(status.problems[i].message, text))
			return true;
	return false;
}

void rig_run(struct rig *rig, uint64_t ns)
{
	loop_virtual_advance(rig->loop, ns);
}

void rig_step(struct rig *rig, uint64_t deadline, const char *awaited)
{
	if (!loop_virtual_step(rig->loop, deadline))
		rig_fail(rig, "waited in vain for %s", awaited);
}

/* The judge is slow, so it is asked again only when packets have moved. */
static struct daemon *find_converged(struct rig *rig, uint64_t *judged_at, struct error *why)
{
	for (size_t i = 0; i < rig->num_daemons; i++) {
		struct daemon *daemon = &rig->daemons[i];
		struct manager_status status;

		if (!daemon->sm)
			continue;
		status = manager_status(daemon->sm);
		if (status.num_problems)
			error_format(why, "%s", status.problems[0].message);
		if (!status.converged || *judged_at == sim_packets(rig->sim))
			continue;
		if (!sim_check(daemon->port, why))
			return daemon;
		*judged_at = sim_packets(rig->sim);
	}
	return NULL;
}

struct daemon *rig_converge(struct rig *rig)
{
	uint64_t deadline = loop_now(rig->loop) + RIG_PATIENCE, judged = UINT64_MAX;
	struct error why = { "no daemon came to rest as master" };
	struct daemon *daemon;

	do {
		rig_run(rig, CHECK_INTERVAL);
		daemon = find_converged(rig, &judged, &why);
	} while (!daemon && loop_now(rig->loop) < deadline && !sim_violations(rig->sim, NULL));
	if (!daemon) {
		sim_check_violations(rig->sim, &why);
		rig_fail(rig, "not converged: %s", why.text);
	}
	oracle_check_database(daemon->oracle);
	return daemon;
}

static bool is_settled(struct rig *rig)
{
	for (size_t i = 0; i < rig->num_daemons; i++)
		if (rig->daemons[i].sm && !manager_status(rig->daemons[i].sm).settled)
			return false;
	return true;
}

void rig_settle(struct rig *rig)
{
	uint64_t deadline = loop_now(rig->loop) + RIG_PATIENCE;

	for (rig_run(rig, NS_PER_SEC); !is_settled(rig); rig_run(rig, CHECK_INTERVAL))
		if (loop_now(rig->loop) >= deadline)
			rig_fail(rig, "a daemon never came to rest");
}

void rig_judge(struct rig *rig, const struct port *from)
{
	struct error err;

	if (sim_check(from, &err))
		rig_fail(rig, "%s", err.text);
}

uint64_t rig_sets(const struct rig *rig, uint16_t attribute)
{
	return sim_smps(rig->sim, NULL, UMAD_METHOD_SET, attribute);
}

size_t rig_logged(const struct rig *rig, const char *text)
{
	size_t count = 0;

	for (size_t i = 0; i < rig->num_lines; i++)
		count += !!strstr(rig->log[i], text);
	return count;
}
