/* Reads lines such as: 0x0008f10400411a08 "leaf 1" */
#include "fabric/name_map.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/hash.h"
#include "util/line_reader.h"
#include "util/replace_file.h"
#include "util/state_dir.h"
#include "util/text.h"

#define FILE_MAX_MIB   16
#define NAME_MAX_BYTES 200

struct entry {
	uint64_t guid;
	char name[];
};

struct name_map {
	struct guid_map entries;
	char *text;
};

static void put_name(struct name_map *map, uint64_t guid, const char *name)
{
	size_t size = strlen(name) + 1;
	struct entry *entry = xmalloc(sizeof(*entry) + size);

	entry->guid = guid;
	memcpy(entry->name, name, size);
	text_make_printable(entry->name);
	guid_map_put(&map->entries, guid, entry);
}

static int read_line(struct name_map *map, const struct line_reader *reader, char *line,
		     struct report *report)
{
	char *end = line + strcspn(line, " \t"), *name = end + strspn(end, " \t"), *quote;
	struct place place = line_reader_place(reader, name);
	uint64_t guid;

	*end = '\0';
	if (!text_to_number(line, UINT64_MAX, &guid) || !guid)
		return report_error(
			report, line_reader_place(reader, line),
			"expected a node GUID such as 0x0002c90300001234, found \"%.40s\"", line);
	if (*name == '"') {
		quote = strrchr(++name, '"');
		if (!quote)
			return report_error(report, place,
					    "expected a closing quote, found the end of the line");
		*quote = '\0';
	}
	if (!*name || strlen(name) > NAME_MAX_BYTES)
		return report_error(report, place, "expected a name of 1 to %u bytes, found %zu",
				    NAME_MAX_BYTES, strlen(name));
	if (!name_map_get(map, guid))
		put_name(map, guid, name);
	else if (strcmp(name, name_map_get(map, guid)) != 0)
		report_warning(report, place, "this GUID keeps its earlier name, \"%s\"",
			       name_map_get(map, guid));
	return 0;
}

/* Has the good lines, whatever @report says of the others. */
static struct name_map *read_lines(struct line_reader *reader, struct report *report)
{
	struct name_map *map = xcalloc(1, sizeof(*map));

	map->text = xstrdup(reader->next);
	for (char *line; (line = line_reader_next_content(reader));)
		read_line(map, reader, line, report);
	line_reader_close(reader);
	return map;
}

static struct name_map *parse(struct line_reader *reader, struct report *report)
{
	size_t errors = report->errors;
	struct name_map *map = read_lines(reader, report);

	if (report->errors == errors)
		return map;
	name_map_free(map);
	return NULL;
}

struct name_map *name_map_read(const char *path, struct report *report)
{
	struct line_reader reader;

	return line_reader_open_named(&reader, path, FILE_MAX_MIB, report) ? NULL :
									     parse(&reader, report);
}

struct name_map *name_map_parse(const char *name, const char *text, struct report *report)
{
	struct line_reader reader;

	line_reader_open_text(&reader, name, text);
	return parse(&reader, report);
}

uint64_t name_map_next(const struct name_map *map, size_t *cursor)
{
	const struct entry *entry = map ? guid_map_next(&map->entries, cursor) : NULL;

	return entry ? entry->guid : 0;
}

const char *name_map_text(const struct name_map *map)
{
	return map ? map->text : NULL;
}

void name_map_free(struct name_map *map)
{
	size_t cursor = 0;

	if (!map)
		return;
	for (struct entry *entry; (entry = guid_map_next(&map->entries, &cursor));)
		free(entry);
	guid_map_clear(&map->entries);
	free(map->text);
	free(map);
}

/* Names are no reason to withhold a diagnosis, so whatever is wrong is one warning. */
static struct name_map *salvage(const char *path)
{
	struct report report = { 0 };
	struct line_reader reader;
	struct name_map *map;
	struct error err;

	if (line_reader_open_path(&reader, path, FILE_MAX_MIB, &err)) {
		log_warning("%s; nodes go by their descriptions", err.text);
		return NULL;
	}
	map = read_lines(&reader, &report);
	for (size_t i = 0; i < report.count; i++) {
		if (report.lines[i].level != LOG_ERR)
			continue;
		log_warning("%s; skipped %zu bad line%s", report.lines[i].text, report.errors,
			    plural(report.errors));
		break;
	}
	report_clear(&report);
	return map;
}

struct name_map *name_map_find(const char *flag, const char *state_dir)
{
	char *published = xasprintf("%s/" STATE_NODE_NAMES, state_dir);
	const char *const usual[] = { published, "/etc/rdma/ib-node-name-map",
				      "/etc/opensm/ib-node-name-map" };
	struct name_map *map = flag ? salvage(flag) : NULL;

	for (size_t i = 0; !flag && !map && i < ARRAY_SIZE(usual); i++)
		if (!access(usual[i], R_OK))
			map = salvage(usual[i]);
	free(published);
	return map;
}

void name_map_write_entry(FILE *out, uint64_t node_guid, const char *name)
{
	fprintf(out, "0x%016" PRIx64 " \"%.*s\"\n", node_guid, NAME_MAX_BYTES, name);
}

static void write_map(FILE *out, const void *arg)
{
	const struct name_map *map = arg;
	size_t cursor = 0;

	fputs("# Weft node-names, version 1\n# weftd's copy of its node name map, for the commands\n",
	      out);
	for (const struct entry *entry; (entry = guid_map_next(&map->entries, &cursor));)
		name_map_write_entry(out, entry->guid, entry->name);
}

int name_map_publish(const struct name_map *map, const char *state_dir, struct error *err)
{
	char *path = xasprintf("%s/" STATE_NODE_NAMES, state_dir);
	int result = 0;

	if (map)
		result = replace_file(path, 0644, write_map, map, err);
	else if (!access(path, F_OK) && unlink(path))
		result = error_set(err, "cannot remove %s: %s", path, strerror(errno));
	free(path);
	return result;
}

const char *name_map_get(const struct name_map *map, uint64_t node_guid)
{
	const struct entry *entry = map ? guid_map_get(&map->entries, node_guid) : NULL;

	return entry ? entry->name : NULL;
}

uint64_t name_map_digest(const struct name_map *map)
{
	uint64_t sum = 0;
	size_t cursor = 0;

	for (const struct entry *entry; map && (entry = guid_map_next(&map->entries, &cursor));)
		sum += hash_text(entry->guid, entry->name);
	return sum;
}

bool name_map_apply(const struct name_map *map, struct node *node)
{
	const char *name = name_map_get(map, node->guid);
	char *old = node->name;
	bool changed;

	node->name = NULL;
	if (name)
		node->name = xstrdup(name);
	else
		node_set_description(node, node->description);
	changed = !old || !node->name || strcmp(old, node->name) != 0;
	/* Others may be holding the name, and it is nearly always the same. */
	free(changed ? old : node->name);
	if (!changed)
		node->name = old;
	return changed;
}
