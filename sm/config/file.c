/* The file that -F names: one "key value" a line. */
#include "sm/config/options.h"

#include <jansson.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "util/alloc.h"
#include "util/line_reader.h"
#include "util/text.h"

#define FILE_MAX_MIB 4

/* A list of keys that has grown this long goes on in another line of the log. */
#define LIST_WIDTH 400

/* Hexadecimal numbers this long may be keys. */
#define SECRET_DIGITS 8

struct reading {
	struct sm_config *config;
	struct report *report;
	struct line_reader reader;
	bool has_secret;
	size_t ignored, nvidia;
	json_t *chosen; /* by name, the keys that are ignored though the site has set them */
};

#define FAIL(reading, at, ...)                                                            \
	report_add((reading)->report, LOG_ERR, line_reader_place(&(reading)->reader, at), \
		   __VA_ARGS__)

/* A template whose variable was not filled in. No partitions file would open the fabric. */
static bool may_be_blank(const struct option_row *row)
{
	if (row->type == OPTION_FILE)
		return strcmp(row->key, "partition_config_file") != 0;
	return row->if_too_low || row->type == OPTION_TEXT || row->type == OPTION_LIMIT ||
	       row->type == OPTION_SL2VL || row->type == OPTION_VLARB;
}

static void apply_option(struct reading *reading, const struct option_row *row, const char *key,
			 const char *value)
{
	struct config_source *source = option_source(reading->config, row);
	struct error err;
	size_t at;
	int result;

	if (row->flag_only) {
		FAIL(reading, key, "%s cannot be set in a file; use --%s", row->key, row->flag);
		return;
	}
	if (!*value && may_be_blank(row)) {
		report_warning(reading->report, line_reader_place(&reading->reader, key),
			       "%s has no value, so the line is ignored", row->key);
		return;
	}
	if (source->place.line && row->type != OPTION_BY_SL)
		report_warning(reading->report, line_reader_place(&reading->reader, key),
			       "%s replaces what line %u says", row->key, source->place.line);
	source->place = line_reader_place(&reading->reader, value);
	result = option_set(reading->config, row, row->key, value, &at, &err);
	free(source->file_value);
	source->file_value = xstrdup(value);
	if (result < 0)
		FAIL(reading, value + at, "%s", err.text);
	else if (result == OPTION_REPLACED)
		report_warning(reading->report, source->place, "%s", err.text);
	else if (row->type == OPTION_SECRET)
		reading->has_secret |= *(uint64_t *)option_member(reading->config, row) > 1;
}

static bool is_off(const struct refused_key *refused, const char *value)
{
	uint64_t number;
	bool on;

	if (!strcasecmp(value, "(null)"))
		return true;
	if (option_parse_bool(value, &on) && !on)
		return true;
	return text_to_number(value, UINT64_MAX, &number) && number < refused->off_below;
}

/* Whether the value is another than OpenSM's default, as far as can be told. */
static bool is_chosen(const struct foreign_key *key, const char *value)
{
	uint64_t number, usual_number;
	bool flag, usual_flag;

	if (!*value)
		return false;
	if (!key->initial)
		return strstr(key->key, "_file") && strcasecmp(value, "(null)") != 0 &&
		       !strstr(value, "per-module-logging") && !strstr(key->key, "_files_") &&
		       !key->group->is_nvidia;
	if (text_to_number(key->initial, UINT64_MAX, &usual_number))
		return !text_to_number(value, UINT64_MAX, &number) || number != usual_number;
	return !option_parse_bool(key->initial, &usual_flag) || !option_parse_bool(value, &flag) ||
	       flag != usual_flag;
}

static bool turns_on(const struct lost_feature *feature, const char *value)
{
	uint64_t number;
	bool on;

	if (text_to_number(value, UINT64_MAX, &number))
		return feature->on_at ? number == feature->on_at : number;
	if (option_parse_bool(value, &on))
		return on;
	return *value && strcasecmp(value, "(null)") != 0 && strcasecmp(value, "none") != 0;
}

/* Returns whether the key asks for a feature that Weft lacks. */
static bool warn_of_loss(struct reading *reading, const char *key, const char *value)
{
	const struct lost_feature *feature = lost_features;

	while (feature->key && strcmp(feature->key, key) != 0)
		feature++;
	if (!feature->key || !turns_on(feature, value))
		return false;
	report_warning(reading->report, line_reader_place(&reading->reader, value),
		       "%s asks for %s; Weft does not provide that", key, feature->what);
	return true;
}

static void ignore_foreign(struct reading *reading, const struct foreign_key *key,
			   const char *value)
{
	if (warn_of_loss(reading, key->key, value))
		return;
	reading->ignored++;
	reading->nvidia += key->group->is_nvidia;
	if (is_chosen(key, value))
		json_object_set_new(reading->chosen, key->key, json_true());
}

static void warn_unknown(struct reading *reading, char *key)
{
	struct place place = line_reader_place(&reading->reader, key);
	struct foreign_key foreign = { 0 }, nearest_foreign;
	const char *nearest = NULL;
	char *number = strcasestr(key, "0x");

	/* A missing space would otherwise put a secret into the log. */
	if (number)
		number[2] = '\0';
	if (reading->report->warnings <= REPORT_MAX_LINES) {
		for_each_option(row)
			if (!row->flag_only && text_is_nearer(key, row->key, nearest))
				nearest = row->key;
		for (const struct refused_key *refused = refused_keys; refused->key; refused++)
			if (text_is_nearer(key, refused->key, nearest))
				nearest = refused->key;
		while (foreign_key_next(&foreign)) {
			if (!text_is_nearer(key, foreign.key, nearest))
				continue;
			nearest_foreign = foreign;
			nearest = nearest_foreign.key;
		}
	}
	if (nearest)
		report_warning(reading->report, place,
			       "unknown key \"%.60s\" is ignored; did you mean %s?", key, nearest);
	else
		report_warning(reading->report, place,
			       "unknown key \"%.60s\" is ignored; weft.conf(5) lists the keys",
			       key);
}

static void apply_other(struct reading *reading, char *key, const char *value)
{
	struct foreign_key foreign = { 0 };

	for (const struct refused_key *refused = refused_keys; refused->key; refused++) {
		if (strcasecmp(key, refused->key) != 0)
			continue;
		reading->ignored++;
		reading->nvidia++;
		if (!is_off(refused, value))
			FAIL(reading, value,
			     "%s asks for %s, which Weft does not give; remove the line if the fabric can do without",
			     refused->key, refused->what);
		return;
	}
	if (foreign_key_find(key, &foreign))
		ignore_foreign(reading, &foreign, value);
	else
		warn_unknown(reading, key);
}

static char *unquote(char *value)
{
	size_t length = strlen(value);

	if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

/* A key on the wrong line would otherwise be repeated in the log, and by weft status. */
static void mask_long_numbers(char *text)
{
	while ((text = strcasestr(text, "0x"))) {
		size_t digits = strspn(text += strlen("0x"), "0123456789abcdefABCDEF");

		if (digits >= SECRET_DIGITS)
			memset(text, '.', digits);
	}
}

static void apply_line(struct reading *reading, char *key)
{
	char *end = key + strcspn(key, " \t=:"), *value = unquote(end + strspn(end, " \t=:"));
	size_t line = reading->report->count;
	const struct option_row *row;

	*end = '\0';
	row = option_find(key);
	if (row)
		apply_option(reading, row, key, value);
	else
		apply_other(reading, key, value);
	for (; line < reading->report->count; line++)
		mask_long_numbers(reading->report->lines[line].text);
}

/* As many of the chosen keys from *@next on as fit a line. */
static struct line list_chosen(const struct reading *reading, void **next)
{
	struct line list = { "" };

	for (; *next && strlen(list.text) < LIST_WIDTH;
	     *next = json_object_iter_next(reading->chosen, *next))
		line_format(&list, "%s%s%s", list.text, *list.text ? ", " : "",
			    json_object_iter_key(*next));
	return list;
}

static void summarise(const struct reading *reading)
{
	struct place place = { .file = reading->reader.name };
	struct line nvidia = { "" }, chosen = { "" };
	void *next = json_object_iter(reading->chosen);
	struct stat st;

	if (reading->has_secret && !stat(place.file, &st) && S_ISREG(st.st_mode) &&
	    st.st_mode & S_IROTH)
		report_warning(reading->report, place,
			       "the file holds keys, and anyone may read it; run chmod o-r on it");
	if (!reading->ignored)
		return;
	if (reading->nvidia)
		line_format(&nvidia, " (%zu of NVIDIA's)", reading->nvidia);
	if (next)
		line_format(&chosen, "; not at OpenSM's default: %s",
			    list_chosen(reading, &next).text);
	report_add(reading->report, LOG_INFO, place,
		   "%zu key%s%s %s no effect in Weft, as weft.conf(5) explains%s", reading->ignored,
		   plural(reading->ignored), nvidia.text, reading->ignored == 1 ? "has" : "have",
		   chosen.text);
	while (next)
		report_add(reading->report, LOG_INFO, place,
			   "also without effect, and not at OpenSM's default: %s",
			   list_chosen(reading, &next).text);
}

void config_read_file(struct sm_config *config, struct report *report)
{
	struct reading reading = { .config = config, .report = report };
	char *line;

	/* This is how a start line keeps OpenSM from its default file; nothing was cut short. */
	if (!strcmp(config->config_file, "/dev/null"))
		return;
	if (line_reader_open_named(&reading.reader, config->config_file, FILE_MAX_MIB, report))
		return;
	reading.chosen = json_object();
	while (!report_is_full(report) && (line = line_reader_next_content(&reading.reader)))
		apply_line(&reading, line);
	summarise(&reading);
	json_decref(reading.chosen);
	line_reader_close(&reading.reader);
}
