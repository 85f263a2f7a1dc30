/* Finds host names, and writes them in Slurm's notation. */
#include "fabric/health/hostlist.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/health/wording.h"
#include "fabric/resolve.h"
#include "util/log.h"
#include "util/text.h"

/* Longer numbers stay as they are, so that every reader can count them. */
#define MOST_DIGITS 9

#define MOST_HOSTS 65536

static bool take_host_name(const char *adapter, struct label *name)
{
	size_t length;
	const char *host = name_host(adapter, &length);

	if (!isalnum((unsigned char)*host))
		return false;
	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)host[i]) && !strchr("-_.", host[i]))
			return false;
	snprintf(name->text, sizeof(name->text), "%.*s", (int)length, host);
	return true;
}

bool host_name_in(const char *adapter, struct label *name)
{
	return !name_is_makers(adapter) && take_host_name(adapter, name);
}

bool host_name_of(const struct node *node, struct label *name)
{
	return node_is_host(node) && !node_is_unnamed(node) && take_host_name(node->name, name);
}

void warn_of_unnamed_hosts(const struct fabric *fabric)
{
	const struct node *example = NULL;
	struct label name;
	size_t count = 0;

	for_each_node(node, fabric) {
		if (node_is_host(node) && !host_name_of(node, &name)) {
			example = node;
			count++;
		}
	}
	if (example)
		log_warning(
			"left out %zu adapter%s without a usable host name, such as %s; run rdma-ndd there, or use --node-name-map",
			count, plural(count), node_label(example).text);
}

/* A name, cut before the number at its end. */
struct stem {
	size_t length, digits;
	unsigned long number;
};

static struct stem stem_of(const char *name)
{
	size_t end = strlen(name), length = end;

	while (length && isdigit((unsigned char)name[length - 1]))
		length--;
	if (!length || end - length > MOST_DIGITS)
		length = end;
	return (struct stem){ length, end - length, strtoul(name + length, NULL, 10) };
}

static int compare_names(const void *a, const void *b)
{
	const char *x = *(const char *const *)a, *y = *(const char *const *)b;
	struct stem p = stem_of(x), q = stem_of(y);
	int order = strncmp(x, y, MIN(p.length, q.length));

	if (order || p.length != q.length)
		return order ? order : (int)p.length - (int)q.length;
	return p.digits != q.digits ? (int)p.digits - (int)q.digits : strcmp(x, y);
}

static bool share_stem(const char *a, const char *b)
{
	struct stem p = stem_of(a), q = stem_of(b);

	return p.digits && q.digits && p.length == q.length && !strncmp(a, b, p.length);
}

/* Whether a range from @first, whose width pads all its numbers, has @name as its @nth. */
static bool continues(const char *first, size_t nth, const char *name)
{
	struct stem stem = stem_of(first);
	char expected[32];

	snprintf(expected, sizeof(expected), "%0*lu", (int)stem.digits, stem.number + nth);
	return !strcmp(name + stem.length, expected);
}

static void write_ranges(FILE *out, const char **names, size_t count)
{
	size_t stem = stem_of(names[0]).length;

	fprintf(out, "%.*s[", (int)stem, names[0]);
	for (size_t i = 0, run; i < count; i += run) {
		for (run = 1; i + run < count && continues(names[i], run, names[i + run]);)
			run++;
		fprintf(out, "%s%s", i ? "," : "", names[i] + stem);
		if (run > 1)
			fprintf(out, "-%s", names[i + run - 1] + stem);
	}
	fputc(']', out);
}

static void write_names(FILE *out, const char **names, size_t count)
{
	for (size_t i = 0, group; i < count; i += group) {
		for (group = 1; i + group < count && share_stem(names[i], names[i + group]);)
			group++;
		if (i)
			fputc(',', out);
		if (group > 1)
			write_ranges(out, names + i, group);
		else
			fputs(names[i], out);
	}
}

void hostlist_write(FILE *out, const char **names, size_t count)
{
	qsort(names, count, sizeof(*names), compare_names);
	write_names(out, names, count);
}

char *hostlist_in_order(const char **names, size_t count)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		abort();
	write_names(out, names, count);
	fclose(out);
	return text;
}

/* Adds the names that are @done followed by what @rest, up to @end, stands for. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the name has brackets, which its length bounds */
static int expand(json_t *names, size_t *tries, const char *done, const char *rest, const char *end,
		  struct error *err)
{
	const char *open = memchr(rest, '[', end - rest);
	const char *close = open ? memchr(open, ']', end - open) : NULL;
	char name[NODE_DESCRIPTION_MAX + 1];
	int length = snprintf(name, sizeof(name), "%s%.*s", done, (int)((open ? open : end) - rest),
			      rest);

	if (length + (open ? MOST_DIGITS : 0) >= (int)sizeof(name) || (!open && !length))
		return error_set(err, "a host's name must have 1 to %d characters",
				 NODE_DESCRIPTION_MAX);
	if (open && !close)
		return error_set(err, "a [ has no ]");
	if (!open && ++*tries > MOST_HOSTS)
		return error_set(err, "it has more than %d hosts", MOST_HOSTS);
	if (!open && json_object_get(names, name))
		return 0;
	if (!open)
		return json_object_set_new(names, name,
					   json_integer((json_int_t)json_object_size(names))) ?
			       error_set(err, "it is not text") :
			       0;
	for (const char *at = open + 1; at <= close; at++) {
		int digits = (int)strspn(at, "0123456789");
		unsigned long number = strtoul(at, NULL, 10), last = number;
		int last_digits = digits;

		at += digits;
		if (*at == '-') {
			last_digits = (int)strspn(++at, "0123456789");
			last = strtoul(at, NULL, 10);
			at += last_digits;
		}
		if (!digits || !last_digits || MAX(digits, last_digits) > MOST_DIGITS ||
		    last < number || (*at != ',' && *at != ']'))
			return error_set(
				err,
				"brackets hold numbers and rising ranges, as in gpu[01-04,09]");
		for (; number <= last; number++) {
			snprintf(name + length, sizeof(name) - length, "%0*lu", digits, number);
			if (expand(names, tries, name, close + 1, end, err))
				return -1;
		}
	}
	return 0;
}

json_t *hostlist_read(const char *list, struct error *err)
{
	json_t *names = json_object();
	const char *first = list;
	bool in_brackets = false;
	size_t tries = 0;

	for (const char *at = list;; at++) {
		in_brackets = *at == '[' || (in_brackets && *at != ']');
		if (*at && (in_brackets || (*at != ',' && !isspace((unsigned char)*at))))
			continue;
		if (at > first && expand(names, &tries, "", first, at, err))
			break;
		first = at + 1;
		if (*at)
			continue;
		if (json_object_size(names))
			return names;
		error_format(err, "it has no host");
		break;
	}
	json_decref(names);
	return NULL;
}

/* With a dot after it, it stands for that host in some domain. */
static struct line first_label(const char *name, const char *suffix)
{
	struct line label;

	line_format(&label, "%.*s%s", (int)strcspn(name, "."), name, suffix);
	return label;
}

json_t *hostlist_index(const json_t *names)
{
	json_t *index = json_copy((json_t *)names), *place;
	const char *name;

	json_object_foreach((json_t *)names, name, place)
		if (strchr(name, '.'))
			json_object_set(index, first_label(name, ".").text, place);
	return index;
}

json_t *hostlist_find(const json_t *index, const char *name)
{
	json_t *place = json_object_get(index, name);

	return place ? place :
		       json_object_get(index, first_label(name, strchr(name, '.') ? "" : ".").text);
}
