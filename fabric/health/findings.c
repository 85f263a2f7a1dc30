/* Collects findings, sorts them and prints them. */
#include "fabric/health/findings.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#include "fabric/health/hostlist.h"
#include "fabric/health/wording.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"
#include "util/when.h"

#define MOST_IN_SENTENCE 6
#define MOST_NOTES	 3
#define HEADING_WIDTH	 9

static const char *const severity_names[] = { "error", "warning", "note" };

const char *severity_name(enum severity severity)
{
	return severity_names[severity];
}

void findings_drop(struct findings *report, bool (*drops)(const struct finding *finding, void *arg),
		   void *arg)
{
	size_t kept = 0;

	for (size_t i = 0; i < report->count; i++) {
		struct finding *finding = report->items[i];

		if (drops && !drops(finding, arg)) {
			report->items[kept++] = finding;
			continue;
		}
		free(finding->message);
		free(finding->advice);
		json_decref(finding->cables);
		json_decref(finding->nodes);
		json_decref(finding->hosts);
		json_decref(finding->accepted);
		free(finding);
	}
	report->count = kept;
}

void findings_clear(struct findings *report)
{
	findings_drop(report, NULL, NULL);
	free(report->items);
	*report = (struct findings){ 0 };
}

uint64_t finding_subject_of(const struct port *about)
{
	uint64_t near = hash_number(about->node->guid, about->num);

	return about->peer ? near + hash_number(about->peer->node->guid, about->peer->num) : near;
}

struct finding_id finding_id(const struct finding *finding)
{
	struct finding_id id;

	if (finding->origin)
		snprintf(id.text, sizeof(id.text), "%s", json_text_of(finding->origin, "id"));
	else
		snprintf(id.text, sizeof(id.text), "%010" PRIx64,
			 hash_text(finding->subject, finding->kind) >> 24);
	return id;
}

PRINTF_LIKE(2, 0) static void extend(char **text, const char *format, va_list args)
{
	char more[2048], *old = *text;

	vsnprintf(more, sizeof(more), format, args);
	text_make_printable(more);
	*text = xasprintf("%s%s", old ? old : "", more);
	free(old);
}

struct finding *findings_add(struct findings *report, enum severity severity, const char *kind,
			     const struct port *about, const char *format, ...)
{
	struct finding *finding = xmalloc(sizeof(*finding));
	va_list args;

	*finding = (struct finding){ .severity = severity,
				     .kind = kind,
				     .cables = json_array(),
				     .nodes = json_array(),
				     .hosts = json_object(),
				     .subject = about ? finding_subject_of(about) : 0 };
	va_start(args, format);
	extend(&finding->message, format, args);
	va_end(args);
	if (about)
		finding_involve(finding, about);
	report->items =
		xgrow(report->items, &report->capacity, report->count + 1, sizeof(*report->items));
	report->items[report->count++] = finding;
	return finding;
}

void finding_append(struct finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	extend(&finding->message, format, args);
	va_end(args);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	extend(&finding->advice, format, args);
	va_end(args);
}

void finding_split_advice(struct finding *finding)
{
	char *mark = strrchr(finding->message, ';');

	/* Before a quote, it may be part of a name. */
	if (!mark || mark[1] != ' ' || !mark[2] || strchr(mark, '"'))
		return;
	finding_advise(finding, "%c%s.", toupper((unsigned char)mark[2]), mark + 3);
	*mark = '\0';
}

static void involve_host(struct finding *finding, const struct node *node)
{
	struct label name;

	if (host_name_of(node, &name))
		json_object_set_new(finding->hosts, name.text, json_true());
}

void finding_involve(struct finding *finding, const struct port *about)
{
	involve_host(finding, about->node);
	if (about->peer)
		involve_host(finding, about->peer->node);
	if (about->num)
		json_array_append_new(finding->cables, cable_to_json(about));
	else
		json_array_append_new(finding->nodes, node_to_json(about->node));
}

bool finding_list_next(struct finding *finding, size_t index, size_t count)
{
	size_t shown = count > MOST_IN_SENTENCE ? MOST_IN_SENTENCE - 1 : count;

	if (index == shown)
		finding_append(finding, " and %zu more", count - shown);
	else if (index && index < shown)
		finding_append(finding, "%s", index + 1 == count ? " and " : ", ");
	return index < shown;
}

size_t findings_count(const struct findings *report, enum severity severity)
{
	size_t count = 0;

	for (size_t i = 0; i < report->count; i++)
		count += report->items[i]->severity == severity && !report->items[i]->accepted;
	return count;
}

bool findings_have(const struct findings *report, const char *kind)
{
	for (size_t i = 0; i < report->count; i++)
		if (!strcmp(report->items[i]->kind, kind))
			return true;
	return false;
}

bool findings_is_bad(const struct findings *report)
{
	return findings_count(report, SEVERITY_ERROR) || findings_count(report, SEVERITY_WARNING);
}

static bool same_group(const struct finding *a, const struct finding *b)
{
	return !b->accepted && a->severity == b->severity && !strcmp(a->kind, b->kind);
}

static int worst_first(const void *a, const void *b)
{
	const struct finding *x = *(struct finding *const *)a, *y = *(struct finding *const *)b;

	if (!x->accepted != !y->accepted)
		return x->accepted ? 1 : -1;
	if (x->severity != y->severity)
		return (int)x->severity - (int)y->severity;
	if (x->rank != y->rank)
		return x->rank < y->rank ? -1 : 1;
	if (x->weight != y->weight)
		return x->weight > y->weight ? -1 : 1;
	return strverscmp(x->message, y->message);
}

static void sort(struct findings *report)
{
	json_t *ranks = json_object();

	for (size_t i = 0; i < report->count; i++) {
		struct finding *finding = report->items[i];

		if (!json_object_get(ranks, finding->kind))
			json_object_set_new(ranks, finding->kind, json_integer((json_int_t)i));
		finding->rank = json_number_of(ranks, finding->kind);
	}
	json_decref(ranks);
	if (report->count)
		qsort(report->items, report->count, sizeof(*report->items), worst_first);
}

/* Advice that holds for several lines in a row follows the last of them. */
static void print_group(struct finding **group, size_t count, size_t shown, bool by_kind)
{
	for (size_t i = 0; i < shown; i++) {
		const char *advice = group[i]->advice;
		const char *next = i + 1 < shown ? group[i + 1]->advice : NULL;

		printf("%-*s%s\n", HEADING_WIDTH,
		       by_kind ? group[i]->kind : severity_names[group[i]->severity],
		       group[i]->message);
		if (advice && !(next && !strcmp(advice, next)))
			printf("%*s-> %s\n", HEADING_WIDTH, "", advice);
	}
	if (shown < count)
		printf("%*s... and %zu more like that; --all lists them\n", HEADING_WIDTH, "",
		       count - shown);
}

void findings_print(struct findings *report, bool by_kind, size_t most)
{
	sort(report);
	for (size_t first = 0, count, shown;
	     first < report->count && !report->items[first]->accepted; first += count) {
		struct finding **group = report->items + first;

		for (count = 1; first + count < report->count && same_group(*group, group[count]);)
			count++;
		shown = (*group)->severity == SEVERITY_NOTE ? MIN(most, MOST_NOTES) : most;
		print_group(group, count, shown && count > shown + 1 ? shown : count, by_kind);
	}
}

static json_t *to_json(const struct finding *finding)
{
	json_t *hosts = json_array(), *unused;
	const char *name;

	json_object_foreach(finding->hosts, name, unused)
		json_array_append_new(hosts, json_string(name));
	return json_pack("{s:s, s:s, s:s, s:s, s:s?, s:o, s:O, s:O, s:o, s:O?}", "id",
			 finding_id(finding).text, "severity", severity_names[finding->severity],
			 "kind", finding->kind, "message", finding->message, "advice",
			 finding->advice, "since",
			 finding->since_ms ? when_to_json(finding->since_ms) : json_null(),
			 "cables", finding->cables, "nodes", finding->nodes, "hosts", hosts,
			 "accepted", finding->accepted);
}

json_t *findings_to_json(struct findings *report)
{
	json_t *list = json_array();

	sort(report);
	for (size_t i = 0; i < report->count; i++) {
		const struct finding *finding = report->items[i];

		/* One that came as JSON stays as it was, unless it has been followed up since. */
		json_array_append_new(list, finding->origin && !finding->since_ms ?
						    json_incref((json_t *)finding->origin) :
						    to_json(finding));
	}
	return list;
}

struct finding *findings_add_json(struct findings *report, const json_t *json)
{
	enum severity severity = SEVERITY_ERROR;
	struct finding *finding;
	const json_t *host;
	size_t i;

	while (severity < SEVERITY_NOTE &&
	       strcmp(severity_names[severity], json_text_of(json, "severity")) != 0)
		severity++;
	finding = findings_add(report, severity, json_text_of(json, "kind"), NULL, "%s",
			       json_text_of(json, "message"));
	if (*json_text_of(json, "advice"))
		finding_advise(finding, "%s", json_text_of(json, "advice"));
	json_array_foreach(json_object_get(json, "hosts"), i, host)
		json_object_set_new(finding->hosts, json_string_value(host), json_true());
	json_array_extend(finding->cables, json_object_get(json, "cables"));
	json_array_extend(finding->nodes, json_object_get(json, "nodes"));
	if (json_is_object(json_object_get(json, "accepted")))
		finding->accepted = json_incref(json_object_get(json, "accepted"));
	finding->weight = -(double)report->count;
	finding->origin = json;
	return finding;
}
