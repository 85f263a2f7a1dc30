/* What the scenarios about configuration share. */
#include "tests/config/site.h"

#include <inttypes.h>

#include "util/alloc.h"

const char *site_path(const char *name)
{
	static char folder[200], paths[8][256];
	static unsigned used;
	char *path = paths[used++ % ARRAY_SIZE(paths)];

	if (!folder[0])
		snprintf(folder, sizeof(folder), "%s", unit_scratch_dir());
	snprintf(path, sizeof(paths[0]), "%s/%s", folder, name);
	return path;
}

const char *site_write(const char *name, const char *text)
{
	const char *path = site_path(name);
	FILE *file = fopen(path, "w");

	ck_assert_ptr_nonnull(file);
	while (*text) {
		size_t length = strcspn(text + 1, " =,;\n");
		char node[64];

		if (*text != '@') {
			fputc(*text++, file);
			continue;
		}
		snprintf(node, sizeof(node), "%.*s", (int)length, text + 1);
		fprintf(file, "0x%" PRIx64, port_of(node)->guid);
		text += length + 1;
	}
	fclose(file);
	return path;
}

const char *site_flags(const char *settings, const char *partitions)
{
	static char flags[600];

	snprintf(flags, sizeof(flags), "-F %s %s%s",
		 site_write("weft.conf", settings ? settings : "# defaults\n"),
		 partitions ? "-P " : "",
		 partitions ? site_write("partitions.conf", partitions) : "");
	return flags;
}

void site_begin(const char *fabric, const char *settings, const char *partitions)
{
	rig = rig_create(fabric, 1);
	master = rig_start(rig, "h0", site_flags(settings, partitions));
	rig_converge(rig);
}

const char *ask_json(struct daemon *daemon, const char *request)
{
	json_t *reply = daemon_ask(daemon, request);
	static char *text;

	free(text);
	text = json_dumps(reply, JSON_COMPACT);
	json_decref(reply);
	return text;
}

const char *ask_reload(struct daemon *daemon, bool dry_run)
{
	return ask_json(daemon, dry_run ? "{\"command\":\"reload\",\"dry_run\":true}" :
					  "{\"command\":\"reload\"}");
}

const char *force_reload(struct daemon *daemon)
{
	return ask_json(daemon, "{\"command\":\"reload\",\"force\":true}");
}

const char *ask_text(struct daemon *daemon, const char *command)
{
	char request[64];

	snprintf(request, sizeof(request), "{\"command\":\"%s\"}", command);
	return ask_json(daemon, request);
}

static void await_applied(const char *reply)
{
	uint64_t deadline = loop_now(rig->loop) + RIG_PATIENCE;

	assert_contains(reply, "\"errors\":[]");
	while (!strstr(reply = ask_text(master, "pending"), "\"applied\":true")) {
		if (loop_now(rig->loop) > deadline)
			rig_fail(rig, "never applied: %s", reply);
		rig_run(rig, NS_PER_MS);
	}
}

void site_change(const char *name, const char *text)
{
	site_write(name, text);
	await_applied(ask_reload(master, false));
}

void site_force(const char *name, const char *text)
{
	site_write(name, text);
	await_applied(force_reload(master));
}

static unsigned capacity_of(const struct port *port)
{
	return is_end_port(port) ? port->node->partition_cap :
				   port->node->switch_info.enforcement_cap;
}

const char *keys_on(const struct port *port)
{
	static char text[2048];
	size_t length = 0, end = 0;

	for (unsigned i = 0; i < capacity_of(port); i++) {
		length += snprintf(text + length, sizeof(text) - length, "%s%x", i ? " " : "",
				   sim_pkey(port, i));
		if (sim_pkey(port, i))
			end = length;
	}
	text[end] = '\0';
	return text;
}

bool ports_talk(const struct port *from, const struct port *to)
{
	for (unsigned i = 0; i < capacity_of(from); i++)
		if (sim_pkey(from, i) && sim_reaches(from, to, sim_pkey(from, i), 0))
			return true;
	return false;
}
