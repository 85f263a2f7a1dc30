/* weft ibstatus: the local ports, in the words of sysfs. */
#include <dirent.h>
#include <string.h>

#include "diag/classic/classic.h"
#include "diag/classic/sysfs.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/text.h"

static const struct row {
	const char *file, *label, *member, *fallback;
} rows[] = {
	{ "gids/0", "default gid:\t", "gid", "unknown" },
	{ "lid", "base lid:\t", "lid", "unknown" },
	{ "sm_lid", "sm lid:\t\t", "sm_lid", "unknown" },
	{ "state", "state:\t\t", "state", "unknown" },
	{ "phys_state", "phys state:\t", "phys_state", "unknown" },
	{ "rate", "rate:\t\t", "rate", "unknown" },
	{ "link_layer", "link_layer:\t", "link_layer", "IB" },
};

/* A number as a number, and "4: ACTIVE" without its code. */
static json_t *value_json(const char *text)
{
	const char *word = strstr(text, ": ");
	uint64_t number;

	if (text_to_number(text, UINT32_MAX, &number))
		return json_integer((json_int_t)number);
	return json_line(word ? word + 2 : text);
}

/* Adds to @list, or prints if that is NULL. */
static void show_port(const char *device, const char *port, json_t *list)
{
	json_t *object = list ? json_pack("{s:o, s:o}", "device", json_line(device), "port",
					  value_json(port)) :
				NULL;

	if (!list)
		printf("Infiniband device '%s' port %s status:\n", device, port);
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		struct sysfs_line line = sysfs_port_file(device, port, row->file, row->fallback);

		if (list)
			json_object_set_new(object, row->member, value_json(line.text));
		else
			printf("\t%s %s\n", row->label, line.text);
	}
	if (list)
		json_array_append_new(list, object);
	else
		putchar('\n');
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static void free_entries(struct dirent **entries, int count)
{
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
}

/* @port is NULL for all. */
static int show_device(const char *device, const char *port, json_t *list, struct error *err)
{
	char *folder = xasprintf(SYSFS_DEVICES "/%s/ports", device);
	struct dirent **ports = NULL;
	int count = scandir(folder, &ports, is_visible, alphasort);

	if (count < 0)
		error_format(err, "device '%.64s': sys files not found (%.128s)", device, folder);
	else if (port)
		show_port(device, port, list);
	for (int i = 0; i < count && !port; i++)
		show_port(device, ports[i]->d_name, list);
	free_entries(ports, count);
	free(folder);
	return count < 0 ? -1 : 0;
}

static int show_all(json_t *list, struct error *err)
{
	struct dirent **devices = NULL;
	int count = scandir(SYSFS_DEVICES, &devices, is_visible, alphasort);
	int result = count > 0 ? 0 : error_set(err, "No devices");

	for (int i = 0; i < count && !result; i++)
		result = show_device(devices[i]->d_name, NULL, list, err);
	free_entries(devices, count);
	return result;
}

static int run_ibstatus(struct invocation *call)
{
	static const struct option flags[] = { COMMON_FLAGS };
	struct error err;
	json_t *list;
	int result;

	command_next_flag(call, "", flags);
	list = call->json ? json_array() : NULL;
	result = optind == call->argc ? show_all(list, &err) : 0;
	while (!result && optind < call->argc) {
		char *port = call->argv[optind++];
		const char *device = strsep(&port, ":");

		result = show_device(device, port, list, &err);
	}
	if (list && !result)
		command_print_json(list);
	else
		json_decref(list);
	if (!result)
		return EXIT_SUCCESS;
	text_make_printable(err.text);
	if (call->json)
		command_fail(&err);
	else
		printf("Fatal error:  %s\n", err.text);
	return EXIT_CLASSIC_FAILURE;
}

const struct command ibstatus_command = {
	.name = "ibstatus",
	.summary = "Show the address, state and rate of the local ports",
	.help = "Usage: weft ibstatus [--json] [DEVICE[:PORT]...]\n"
		"\nExample:\n  weft ibstatus mlx5_0:1\n",
	.run = run_ibstatus,
};
