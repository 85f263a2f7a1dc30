/* Keeps the places of each finding, and writes them out. */
#include "diag/operator/compare/work_list.h"

#include <string.h>

#include "diag/operator/common/sheet.h"
#include "util/alloc.h"
#include "util/json.h"

/* Enough for the cables of any host; a switch's are cut short unless all are asked for. */
#define MOST_IN_LINE 16

static json_t *count_or_null(unsigned count)
{
	return count ? json_integer(count) : json_null();
}

static json_t *places_of(const struct work_list *list, const struct finding *finding)
{
	return guid_map_get(&list->places, (uintptr_t)finding);
}

void work_list_add_place(struct work_list *list, const struct finding *finding,
			 const struct plan_row *row, const struct work_end ends[2])
{
	json_t *places = places_of(list, finding);
	size_t at = json_array_size(places);

	if (!places) {
		places = json_array();
		guid_map_put(&list->places, (uintptr_t)finding, places);
	}
	while (row && at && json_number_of(json_array_get(places, at - 1), "row") > row->number)
		at--;
	json_array_insert_new(places, at,
			      json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "row",
					count_or_null(row ? row->number : 0), "cable_id",
					json_line(row ? row->cable_id : NULL), "rack",
					json_line(ends[0].rack), "node", json_line(ends[0].name),
					"port", count_or_null(ends[0].port), "peer_rack",
					json_line(ends[1].rack), "peer", json_line(ends[1].name),
					"peer_port", count_or_null(ends[1].port)));
}

void work_list_clear(struct work_list *list)
{
	json_t *places;

	for (size_t cursor = 0; (places = guid_map_next(&list->places, &cursor));)
		json_decref(places);
	guid_map_clear(&list->places);
	findings_clear(&list->findings);
}

json_t *work_list_to_json(struct work_list *list)
{
	/* That sorts the findings too, so the two are in one order. */
	json_t *all = findings_to_json(&list->findings), *each;
	size_t i;

	json_array_foreach(all, i, each) {
		json_t *places = places_of(list, list->findings.items[i]);

		json_object_set_new(each, "places", places ? json_incref(places) : json_array());
	}
	return all;
}

static struct line text_of(const json_t *place, const char *member)
{
	struct line text;

	if (json_number_of(place, member))
		line_format(&text, "%lld", json_number_of(place, member));
	else
		line_format(&text, "%s", json_text_of(place, member));
	return text;
}

/* Adds each value that the places have for @member to the keys of @values. */
static void collect(const json_t *places, const char *member, json_t *values)
{
	const json_t *place;
	size_t i;

	json_array_foreach(places, i, place)
		if (*text_of(place, member).text)
			json_object_set_new(values, text_of(place, member).text, json_true());
}

/* Such as "rows 4, 5". Returns whether there was anything to say. */
static bool append_values(struct finding *finding, const char *opening, const char *noun,
			  json_t *values, size_t most)
{
	size_t count = json_object_size(values), shown = 0;
	const char *value;
	json_t *unused;

	if (count)
		finding_append(finding, "%s%s%s ", opening, noun, plural(count));
	json_object_foreach(values, value, unused)
		if (shown < most)
			finding_append(finding, "%s%s", shown++ ? ", " : "", value);
	if (shown < count)
		finding_append(finding, " and %zu more", count - shown);
	return count;
}

static void append_places(struct finding *finding, const json_t *places, size_t most)
{
	static const struct {
		const char *noun, *members[2];
	} parts[] = { { "row", { "row" } },
		      { "rack", { "rack", "peer_rack" } },
		      { "cable", { "cable_id" } } };
	bool is_open = false;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		json_t *values = json_object();

		for (int j = 0; j < 2 && parts[i].members[j]; j++)
			collect(places, parts[i].members[j], values);
		is_open |=
			append_values(finding, is_open ? "; " : " [", parts[i].noun, values, most);
		json_decref(values);
	}
	if (is_open)
		finding_append(finding, "]");
}

void work_list_print(struct work_list *list, size_t most)
{
	struct findings *findings = &list->findings;

	for (size_t i = 0; i < findings->count; i++)
		append_places(findings->items[i], places_of(list, findings->items[i]),
			      most ? MOST_IN_LINE : SIZE_MAX);
	findings_print(findings, true, most);
}

/* One value if the places agree, and otherwise each one's, so that the cells of a row line up. */
static void write_cell(FILE *out, const json_t *places, const char *member)
{
	char *cell = xstrdup(text_of(json_array_get(places, 0), member).text);
	size_t count = json_array_size(places);
	bool agree = true;

	for (size_t i = 1; i < count; i++)
		agree &= !strcmp(cell, text_of(json_array_get(places, i), member).text);
	for (size_t i = 1; !agree && i < count; i++) {
		char *old = cell;

		cell = xasprintf("%s; %s", old, text_of(json_array_get(places, i), member).text);
		free(old);
	}
	sheet_write_text(out, cell);
	free(cell);
}

void work_list_write_csv(FILE *out, struct work_list *list)
{
	static const char *const columns[] = { "row",  "cable_id",  "rack", "node",
					       "port", "peer_rack", "peer", "peer_port" };
	json_t *all = work_list_to_json(list), *each;
	size_t i;

	fputs("kind,severity", out);
	for (size_t column = 0; column < ARRAY_SIZE(columns); column++)
		fprintf(out, ",%s", columns[column]);
	fputs(",message,advice\n", out);
	json_array_foreach(all, i, each) {
		fprintf(out, "%s,%s,", json_text_of(each, "kind"), json_text_of(each, "severity"));
		for (size_t column = 0; column < ARRAY_SIZE(columns); column++) {
			write_cell(out, json_object_get(each, "places"), columns[column]);
			fputc(',', out);
		}
		sheet_write_text(out, json_text_of(each, "message"));
		fputc(',', out);
		sheet_write_text(out, json_text_of(each, "advice"));
		fputc('\n', out);
	}
	json_decref(all);
}
