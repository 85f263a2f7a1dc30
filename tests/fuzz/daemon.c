/*
 * Targets for what reaches a running daemon. Those for MADs take one byte of options and a script.
 * Whatever it was told, the daemon must bring the fabric up again afterwards.
 */
#include "mad/endpoint.h"
#include "sm/daemon/manager.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/script.h"
#include "util/alloc.h"

#define MAX_REQUESTS 50

enum options {
	WITH_STANDBY = 1,
	WITH_MIXED_MODELS = 2,
	WITH_TENANTS = 4,
	WITH_LMC = 8,
	WITH_QOS = 16,
	WITH_STRICT_SA = 32,
	WITH_M_KEY = 64,
	WITH_HOSTS = 128,
};

static const char tenants[] = "Default=0x7fff, ipoib : ALL=limited, SELF=full;\n"
			      "red=0x10, ipoib : ALL_CAS=full, ALL_ROUTERS;\n";

/* Each file is named, so that none of this machine's is looked for. */
static char *flags_with(unsigned options)
{
	char *text = xasprintf(
		"partition_config_file %s\nprefix_routes_file %s\n"
		"qos_policy_file (null)\nguid2lid_file (null)\nguid2mkey_file (null)\n"
		"perfmgr_sweep_time_s 5\nperfmgr_xmit_wait_log TRUE\nquarantine_on_errors TRUE\n"
		"lmc %d\nqos %d\nsa_enhanced_trust_model %d\nm_key %d\n",
		options & WITH_TENANTS ? rig_file("partitions.conf", tenants) : "(null)",
		rig_file("routes.conf", "fe80000000000002 *\n"), !!(options & WITH_LMC),
		!!(options & WITH_QOS), !!(options & WITH_STRICT_SA), !!(options & WITH_M_KEY));
	char *flags = xasprintf("-F %s", rig_file("weft.conf", text));

	free(text);
	return flags;
}

/* With @is_up the script begins on a converged fabric, and otherwise on a cold one. */
static void start(struct script *script, unsigned more_options, bool is_up)
{
	unsigned options = unpack_number(&script->in, 1) | more_options;
	char *flags = flags_with(options);
	struct rig *rig = script->rig;

	if (options & WITH_MIXED_MODELS)
		sim_mix_models(rig->sim);
	if (options & WITH_HOSTS) {
		sim_start_host(rig_port(rig, "h2", 1), false);
		sim_start_host(rig_port(rig, "h3", 2), true);
	}
	rig_start(rig, "h0", flags);
	if (is_up)
		rig_converge(rig);
	if (options & WITH_STANDBY)
		rig_start(rig, "h1", flags);
	free(flags);
}

static void ask_for_reports(struct daemon *daemon)
{
	assert_json_is_sound(daemon_ask(daemon, "{\"command\":\"status\"}"));
	assert_json_is_sound(daemon_ask(daemon, "{\"command\":\"top\"}"));
	if (store_trouble(daemon->store))
		rig_fail(daemon->rig, "%s", store_trouble(daemon->store));
}

/*
 * A daemon that was @misled about the fabric or the election may rightly send what is wrong, or
 * stand down. It gets a restart, so what is checked is that its database has taken no harm.
 */
static void play(struct script *script, bool misled)
{
	struct rig *rig = script->rig;

	script_play(script);
	rig_run(rig, NS_PER_SEC / 2);
	for (size_t i = 0; i < rig->num_daemons; i++) {
		if (rig->daemons[i].sm)
			ask_for_reports(&rig->daemons[i]);
		if (rig->daemons[i].sm && misled)
			daemon_stop(&rig->daemons[i]);
	}
	if (misled) {
		rig_run(rig, NS_PER_SEC);
		sim_clear_findings(rig->sim);
	}
	script_heal(script);
	rig_converge(rig);
	rig_destroy(rig);
}

/* Requests and traps for the subnet manager. */
FUZZ_TARGET(smp)
{
	struct script script;

	script_open(&script, data, size, UMAD_CLASS_SUBN_LID_ROUTED,
		    UMAD_CLASS_SUBN_DIRECTED_ROUTE);
	start(&script, 0, true);
	play(&script, true);
}

/* What devices answer, from the first SMP on. */
FUZZ_TARGET(replies)
{
	struct script script;

	script_open(&script, data, size, UMAD_CLASS_SUBN_LID_ROUTED,
		    UMAD_CLASS_SUBN_DIRECTED_ROUTE);
	start(&script, 0, false);
	play(&script, true);
}

FUZZ_TARGET(sa)
{
	struct script script;

	script_open(&script, data, size, UMAD_CLASS_SUBN_ADM, UMAD_CLASS_SUBN_ADM);
	start(&script, 0, true);
	play(&script, false);
}

static struct script lasting;

static void finish_lasting(void)
{
	play(&lasting, false);
	lasting.rig = NULL;
}

/*
 * Requests to the SA, hundreds of times as fast as above, because one daemon serves many inputs.
 * So a finding may need the inputs before it too. Each new daemon has other options.
 */
FUZZ_TARGET(requests)
{
	static uint8_t options;

	if (!lasting.rig) {
		options = (options + 38) & ~WITH_STANDBY;
		script_open(&lasting, &options, 1, UMAD_CLASS_SUBN_ADM, UMAD_CLASS_SUBN_ADM);
		start(&lasting, 0, true);
		fuzz_keep(finish_lasting);
	}
	script_send_from(&lasting, data, size);
}

FUZZ_TARGET(counters)
{
	struct script script;

	script_open(&script, data, size, UMAD_CLASS_PERF_MGMT, UMAD_CLASS_PERF_MGMT);
	start(&script, 0, false);
	play(&script, true);
}

/* Both ends of the standby's copy: Weft's own protocol, and the SA queries for other masters. */
FUZZ_TARGET(copy)
{
	struct script script;

	script_open(&script, data, size, MAD_CLASS_WEFT, UMAD_CLASS_SUBN_ADM);
	start(&script, WITH_STANDBY, true);
	play(&script, true);
}

static void ask(struct daemon *daemon, const char *line, size_t length)
{
	json_t *request = json_loadb(line, length, 0, NULL);

	for (int may_change = 0; may_change < 2; may_change++) {
		json_t *reply = daemon_execute(daemon, request, may_change);
		const json_t *error = json_object_get(reply, "error");

		ck_assert(json_is_object(reply) && (!error || json_string_length(error)));
		if (error)
			assert_printable(json_string_value(error));
		assert_json_is_sound(reply);
	}
	json_decref(request);
}

/* A request on each line. Time passes between them, and more at an empty one. */
FUZZ_TARGET(control)
{
	struct rig *rig = rig_create("ft2 2 2 2", 1);
	struct daemon *daemon = rig_start(rig, "h0", NULL);
	const char *line = (const char *)data, *end = line + size;

	sim_watch_loops(rig->sim, true);
	for (unsigned i = 0; i < MAX_REQUESTS && line < end; i++) {
		const char *newline = memchr(line, '\n', end - line);
		size_t length = (newline ? newline : end) - line;

		ask(daemon, line, length);
		rig_run(rig, length ? NS_PER_MS : NS_PER_SEC);
		line += length + !!newline;
	}
	rig_converge(rig);
	rig_destroy(rig);
}
