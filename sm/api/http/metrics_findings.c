/* The list of findings, as counts and as a series for each. */
#include "sm/api/http/metrics.h"

#include <string.h>

#include "fabric/health/hostlist.h"
#include "util/alloc.h"
#include "util/json.h"

/* These keep a scrape small. The counts are always whole. */
#define MOST_SERIES	 300
#define MOST_HOST_SERIES 5000

/* They have a series even while there is none, so that a query tells none from unknown. */
static const char *const usual[][2] = {
	{ "local_port", "error" },    { "no_master", "error" },	     { "two_masters", "error" },
	{ "node_silent", "error" },   { "duplicate_guid", "error" }, { "not_active", "error" },
	{ "switch_lost", "error" },   { "switch_lost", "warning" },  { "link_lost", "warning" },
	{ "hosts_down", "warning" },  { "flapping", "warning" },     { "link_errors", "warning" },
	{ "link_narrow", "warning" }, { "link_slow", "warning" },
};

static void write_count(const char *kind, const char *severity, long long count,
			struct evbuffer *out)
{
	evbuffer_add_printf(out, "weft_findings{kind=\"%s\",severity=\"%s\"} %lld\n", kind,
			    severity, count);
}

static void write_counts(json_t *counts, struct evbuffer *out)
{
	const char *kind, *severity;
	json_t *of_kind, *count;

	metrics_write_heading(out, "weft_findings", "gauge", "Findings that are not accepted");
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		if (!json_object_get(json_object_get(counts, usual[i][0]), usual[i][1]))
			write_count(usual[i][0], usual[i][1], 0, out);
	json_object_foreach(counts, kind, of_kind)
		json_object_foreach(of_kind, severity, count)
			write_count(kind, severity, json_integer_value(count), out);
}

static bool counts(const json_t *finding)
{
	return strcmp(json_text_of(finding, "severity"), "note") != 0 &&
	       !json_is_object(json_object_get(finding, "accepted"));
}

/* Unlike the message, it stays the same for as long as the finding lasts. */
static struct line subject_of(const json_t *finding)
{
	const json_t *cable = json_array_get(json_object_get(finding, "cables"), 0),
		     *node = json_array_get(json_object_get(finding, "nodes"), 0);
	struct line line = { "" };

	if (node && strcmp(json_text_of(finding, "kind"), "hosts_down") != 0)
		line_format(&line, "%s", json_text_of(node, "name"));
	if (node || !cable)
		return line;
	line_format(&line, "%s:%lld", json_text_of(cable, "node"), json_number_of(cable, "port"));
	if (*json_text_of(cable, "peer"))
		line_format(&line, "%s to %s:%lld", line.text, json_text_of(cable, "peer"),
			    json_number_of(cable, "peer_port"));
	return line;
}

static struct label_value hosts_of(const json_t *finding)
{
	const json_t *hosts = json_object_get(finding, "hosts"), *host;
	const char **names = xcalloc(json_array_size(hosts) + 1, sizeof(*names));
	struct label_value value;
	char *text;
	size_t size, i;
	FILE *out = open_memstream(&text, &size);

	json_array_foreach(hosts, i, host)
		names[i] = json_string_value(host);
	hostlist_write(out, names, json_array_size(hosts));
	fclose(out);
	if (size < sizeof(value.text))
		snprintf(value.text, sizeof(value.text), "%s", text);
	else
		snprintf(value.text, sizeof(value.text), "%zu hosts", json_array_size(hosts));
	free(text);
	free(names);
	return value;
}

static void write_each(const json_t *findings, struct evbuffer *out)
{
	const json_t *finding;
	size_t i;

	metrics_write_heading(
		out, "weft_finding_info", "gauge",
		"An error or a warning, with what it is about and the hosts that it touches");
	json_array_foreach(findings, i, finding)
		if (i < MOST_SERIES && counts(finding))
			evbuffer_add_printf(
				out,
				"weft_finding_info{id=\"%s\",kind=\"%s\",severity=\"%s\",subject=\"%s\",hosts=\"%s\"} 1\n",
				json_text_of(finding, "id"), json_text_of(finding, "kind"),
				json_text_of(finding, "severity"),
				metrics_escape(subject_of(finding).text).text,
				hosts_of(finding).text);
}

/* The worst come first, so each host gets its worst. */
static void write_hosts(const json_t *findings, struct evbuffer *out)
{
	json_t *seen = json_object(), *finding, *host;
	size_t i, j;

	metrics_write_heading(out, "weft_host_finding", "gauge",
			      "The worst finding that touches a host");
	json_array_foreach(findings, i, finding) {
		json_array_foreach(json_object_get(finding, "hosts"), j, host) {
			if (!counts(finding) || json_object_get(seen, json_string_value(host)) ||
			    json_object_size(seen) == MOST_HOST_SERIES)
				continue;
			json_object_set_new(seen, json_string_value(host), json_true());
			evbuffer_add_printf(
				out,
				"weft_host_finding{host=\"%s\",kind=\"%s\",severity=\"%s\"} 1\n",
				json_string_value(host), json_text_of(finding, "kind"),
				json_text_of(finding, "severity"));
		}
	}
	json_decref(seen);
}

void metrics_write_findings(const struct api *api, struct evbuffer *out)
{
	write_counts((json_t *)health_counts(api->health), out);
	write_each(health_findings(api->health), out);
	write_hosts(health_findings(api->health), out);
}
