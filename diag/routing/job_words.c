/* Reads the arguments and files that declare a job, and words what has become of it. */
#include "diag/routing/job_words.h"

#include <string.h>

#include "fabric/health/hostlist.h"
#include "routing/model/job.h"
#include "util/json.h"
#include "util/line_reader.h"

#define MAX_FLOWS_MIB 16

#define SEPARATORS " \t,;\""

/* NULL if @word is neither a host of the job nor the rank of one. */
static json_t *rank_for(const json_t *index, size_t num_hosts, const char *word)
{
	uint64_t rank;

	if (hostlist_find(index, word))
		return json_incref(hostlist_find(index, word));
	if (strspn(word, "0123456789") != strlen(word))
		return NULL;
	word += MIN(strspn(word, "0"), strlen(word) - 1);
	return text_to_number(word, num_hosts - 1, &rank) ? json_integer((json_int_t)rank) : NULL;
}

static int read_flow(json_t *flows, const json_t *index, size_t num_hosts, char *line,
		     struct error *err)
{
	json_t *flow;
	char *rest;

	/* A spreadsheet's empty row. */
	if (!line[strspn(line, SEPARATORS)])
		return 0;
	flow = json_array();
	json_array_append_new(flows, flow);
	if (json_array_size(flows) > JOB_MAX_FLOWS)
		return error_set(err, "a job may have at most %d flows; try --all-to-all",
				 JOB_MAX_FLOWS);
	for (char *word = strtok_r(line, SEPARATORS, &rest); word;
	     word = strtok_r(NULL, SEPARATORS, &rest))
		if (json_array_size(flow) == 2)
			return error_set(err, "a line has two hosts, and \"%.64s\" is a third",
					 word);
		else if (json_array_append_new(flow, rank_for(index, num_hosts, word)))
			return error_set(
				err,
				"\"%.64s\" is neither one of the job's hosts nor a rank from 0 to %zu%s",
				word, num_hosts - 1,
				json_array_size(flows) == 1 && !json_array_size(flow) ?
					"; a heading needs a # before it" :
					"");
	if (json_array_size(flow) < 2)
		return error_set(err, "a line has two hosts: the one that sends, and its target");
	return 0;
}

/* As ranks, which keeps the request small. */
static int read_flows(json_t *flows, const struct job_words *words, struct error *err)
{
	json_t *ranks = hostlist_read(words->hosts, err), *index;
	struct line_reader reader;
	int status = 0;

	if (!ranks)
		return error_set(err, "the list of hosts cannot be read: %s", err->text);
	if (line_reader_open_path(&reader, words->flows_file, MAX_FLOWS_MIB, err)) {
		json_decref(ranks);
		return -1;
	}
	index = hostlist_index(ranks);
	for (char *line; !status && (line = line_reader_next_content(&reader));)
		if (read_flow(flows, index, json_object_size(ranks), line, err))
			status = error_set(err, "%s:%u: %s", reader.name, reader.number, err->text);
	if (!status && !json_array_size(flows))
		status = error_set(err, "%s has no flow", reader.name);
	line_reader_close(&reader);
	json_decref(index);
	json_decref(ranks);
	return status;
}

json_t *job_request(const struct job_words *words, struct error *err)
{
	json_t *hosts = json_string(words->hosts), *request;

	if (!hosts) {
		error_format(err, "the list of hosts is not text");
		return NULL;
	}
	request = json_pack("{s:o, s:o, s:b, s:b}", "id", json_line(words->id), "hosts", hosts,
			    "all_to_all", words->all_to_all, "no_disturb", words->no_disturb);
	if (words->stride)
		json_set_count(request, "ring_stride", words->stride);
	if (!words->flows_file)
		return request;
	json_object_set_new(request, "flows", json_array());
	if (!read_flows(json_object_get(request, "flows"), words, err))
		return request;
	json_decref(request);
	return NULL;
}

/* Quotes keep blanks in a word and are dropped, as in a shell. */
static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, " \t"), *from = word, *to = word, quote = 0;

	if (!*word)
		return NULL;
	for (; *from && (quote || !strchr(" \t", *from)); from++)
		if (*from == quote)
			quote = 0;
		else if (!quote && strchr("'\"", *from))
			quote = *from;
		else
			*to++ = *from;
	*rest = *from ? from + 1 : from;
	*to = '\0';
	return word;
}

static int read_flag(struct job_words *words, char *flag, char **rest, struct error *err)
{
	char *value = strchr(flag, '=');
	uint64_t stride;

	if (value)
		*value++ = '\0';
	if (!value && !strcmp(flag, "--all-to-all")) {
		words->all_to_all = true;
	} else if (!value && !strcmp(flag, "--no-disturb")) {
		words->no_disturb = true;
	} else if (!strcmp(flag, "--flows")) {
		words->flows_file = value ? value : next_word(rest);
		if (!words->flows_file)
			return error_set(err, "--flows needs a file");
	} else if (!strcmp(flag, "--ring-stride")) {
		value = value ? value : next_word(rest);
		if (!value || !text_to_number(value, UINT16_MAX, &stride) || !stride)
			return error_set(err, "--ring-stride takes a number from 1 to %d",
					 UINT16_MAX);
		words->stride = stride;
	} else if (!strcmp(flag, "--wait") && (value || next_word(rest))) {
		return 0;
	} else {
		return error_set(err, "\"%.64s\" is no flag of weft job start", flag);
	}
	return 0;
}

int job_words_read(struct job_words *words, char *line, struct error *err)
{
	*words = (struct job_words){ 0 };
	for (char *word; (word = next_word(&line));)
		if (*word == '-' || words->hosts) {
			if (read_flag(words, word, &line, err))
				return -1;
		} else if (words->id) {
			words->hosts = word;
		} else {
			words->id = word;
		}
	return words->hosts ? 0 : error_set(err, "a line has a job's ID and then its hosts");
}

struct line job_say_traffic(const json_t *job)
{
	long long flows = json_number_of(job, "flows");
	struct line words;

	if (json_number_of(job, "ring_stride") > 1)
		line_format(&words, "ring, stride %lld", json_number_of(job, "ring_stride"));
	else if (!strcmp(json_text_of(job, "traffic"), "flows"))
		line_format(&words, "%lld flow%s", flows, plural(flows));
	else
		line_format(&words, "%s", json_text_of(job, "traffic"));
	return words;
}

struct line job_say_worst_link(const json_t *job)
{
	const json_t *link = json_object_get(job, "worst_link"),
		     *pace = json_object_get(job, "pace");
	double flows = json_number_value(json_object_get(link, "flows"));
	struct line words = { "" };

	if (json_is_object(link))
		line_format(&words, "\"%s\" port %lld to \"%s\", with %.3g flow%s",
			    json_text_of(link, "name"), json_number_of(link, "port"),
			    json_text_of(link, "peer_name"), flows, flows == 1 ? "" : "s");
	else if (json_is_number(pace) && json_number_value(pace) == 0)
		line_format(&words, "some of its ports cannot be reached");
	return words;
}

struct line job_say_pace(const json_t *job)
{
	const json_t *pace = json_object_get(job, "pace");
	struct line words = job_say_worst_link(job);

	if (!json_is_number(pace))
		line_format(&words, "no known pace");
	else
		line_format(&words, "an expected pace of %.2f of a link%s%s",
			    json_number_value(pace),
			    json_is_object(json_object_get(job, "worst_link")) ?
				    "; its worst link is " :
			    *words.text ? "; " :
					  "",
			    words.text);
	return words;
}

static void print_pace(const json_t *pace, int width)
{
	if (json_is_number(pace))
		printf("  %*.2f", width, json_number_value(pace));
	else
		printf("  %*s", width, "-");
}

void jobs_print(const json_t *jobs, bool has_before)
{
	int id_width = 3, traffic_width = 7;
	const json_t *job;
	size_t i;

	json_array_foreach(jobs, i, job) {
		id_width = MAX(id_width, (int)strlen(json_text_of(job, "id")));
		traffic_width = MAX(traffic_width, (int)strlen(job_say_traffic(job).text));
	}
	printf("%-*s  HOSTS  %-*s%s  PACE  WORST LINK\n", id_width, "JOB", traffic_width, "TRAFFIC",
	       has_before ? "  BEFORE" : "");
	json_array_foreach(jobs, i, job) {
		struct line link = job_say_worst_link(job);

		printf("%-*s  %5lld  %-*s", id_width, json_text_of(job, "id"),
		       json_number_of(job, "num_hosts"), traffic_width, job_say_traffic(job).text);
		if (has_before)
			print_pace(json_object_get(job, "pace_before"), 6);
		print_pace(json_object_get(job, "pace"), 4);
		if (!strcmp(json_text_of(job, "state"), "waiting"))
			line_format(&link, "not placed yet");
		printf("  %s\n", *link.text ? link.text : "-");
	}
}
