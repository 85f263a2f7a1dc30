/* From a name, LID or GUID to a node or port. */
#include "fabric/resolve.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fabric/names.h"
#include "util/alloc.h"
#include "util/text.h"

#define GUID_DIGITS 16
#define GUID_TYPOS  3

/* Leaves room in a message for what follows the list. */
#define LIST_END (sizeof(struct error) - 80)

/* How well a word fits a name, from worst to best. */
enum fit {
	FIT_NONE,
	FIT_MISSPELT,
	FIT_PART,
	/* From here on it counts as a match. */
	FIT_SHORT_HOST,
	FIT_HOST,
	FIT_ANY_CASE,
	FIT_EXACT,
};

bool guid_from_text(const char *word, uint64_t *guid)
{
	char digits[GUID_DIGITS + 1];
	const char *at = word;
	size_t count = 0;

	if (*at && strchr("SHR", *at) && at[1] == '-')
		at += 2;
	for (; isxdigit((unsigned char)*at) && count < GUID_DIGITS; at++) {
		digits[count++] = *at;
		if (at[1] == ':' && count % 2 == 0 && count < GUID_DIGITS)
			at++;
	}
	if (*at || count < GUID_DIGITS)
		return text_to_number(word, UINT64_MAX, guid);
	digits[count] = '\0';
	*guid = strtoull(digits, NULL, 16);
	return true;
}

static bool spells(const char *word, const char *text, size_t length)
{
	return length && !strncasecmp(word, text, length) && !word[length];
}

const char *name_host(const char *name, size_t *length)
{
	const char *host = strncmp(name, "MF0;", 4) ? name : name + 4;

	*length = strcspn(host, host == name ? " " : ":");
	return host;
}

static enum fit fit_of_name(const char *word, const char *name)
{
	char bare[NODE_DESCRIPTION_MAX + 1];
	size_t length;
	const char *host = name_host(name, &length);

	if (!strcasecmp(word, name))
		return strcmp(word, name) ? FIT_ANY_CASE : FIT_EXACT;
	if (spells(word, host, length))
		return FIT_HOST;
	if (spells(word, host, MIN(length, strcspn(host, "."))))
		return FIT_SHORT_HOST;
	if (*word && strcasestr(name, word))
		return FIT_PART;
	snprintf(bare, sizeof(bare), "%.*s", (int)length, host);
	return text_is_nearer(word, bare, NULL) || text_is_nearer(word, name, NULL) ? FIT_MISSPELT :
										      FIT_NONE;
}

/* A node that a map has renamed still answers to its description, but never ahead of a name. */
static enum fit fit_of(const char *word, const struct node *node)
{
	enum fit fit = fit_of_name(word, node->name);

	if (fit < FIT_SHORT_HOST && strcmp(node->name, node->description) != 0 &&
	    fit_of_name(word, node->description) >= FIT_SHORT_HOST)
		return FIT_SHORT_HOST;
	return fit;
}

struct candidates {
	struct node **nodes;
	size_t count;
	enum fit fit;
};

static int compare_closeness(const void *a, const void *b, void *word)
{
	const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;
	size_t to_x = text_distance(word, x->name), to_y = text_distance(word, y->name);
	int by_name = strverscmp(x->name, y->name);

	if (to_x != to_y)
		return to_x < to_y ? -1 : 1;
	return by_name ? by_name : (x->guid > y->guid) - (x->guid < y->guid);
}

/* The nodes that fit best, which are all of them if none fits. The caller frees the list. */
static struct candidates find_candidates(const struct fabric *fabric, const char *word)
{
	struct candidates found = { .nodes = xcalloc(fabric->num_nodes, sizeof(*found.nodes)) };

	for_each_node(node, fabric) {
		enum fit fit = fit_of(word, node);

		if (fit > found.fit) {
			found.fit = fit;
			found.count = 0;
		}
		if (fit == found.fit)
			found.nodes[found.count++] = node;
	}
	return found;
}

static void explain_candidates(const char *word, struct candidates *found, struct error *err)
{
	size_t shown = 0;

	if (found->fit >= FIT_SHORT_HOST)
		error_format(err,
			     "\"%.64s\" fits %zu nodes; use the GUID or whole name of one:", word,
			     found->count);
	else
		error_format(err, "no node is called \"%.64s\"; the nearest name%s:", word,
			     found->count == 1 ? " is" : "s are");
	qsort_r(found->nodes, found->count, sizeof(*found->nodes), compare_closeness, (void *)word);
	for (; shown < found->count; shown++) {
		struct label label = node_label(found->nodes[shown]);

		if (strlen(err->text) + strlen(label.text) > LIST_END)
			break;
		error_format(err, "%s%s %s", err->text, shown ? "," : "", label.text);
	}
	if (shown < found->count)
		error_format(err, "%s and %zu more", err->text, found->count - shown);
}

static int explain_guid(const struct fabric *fabric, uint64_t guid, struct error *err)
{
	const struct node *nearest = NULL;
	char wanted[GUID_DIGITS + 1], other[GUID_DIGITS + 1];
	size_t least = GUID_TYPOS + 1;

	snprintf(wanted, sizeof(wanted), "%016" PRIx64, guid);
	for_each_node(node, fabric) {
		snprintf(other, sizeof(other), "%016" PRIx64, node->guid);
		if (text_distance(wanted, other) < least) {
			least = text_distance(wanted, other);
			nearest = node;
		}
	}
	return error_set(err, "no node or port has the GUID 0x%s; %s%s", wanted,
			 nearest ? "the nearest is " : "weft ibnodes lists the nodes",
			 nearest ? node_label(nearest).text : "");
}

static int resolve_number(const struct fabric *fabric, uint64_t number, bool or_lid,
			  struct referent *referent, struct error *err)
{
	struct port *port = or_lid ? fabric_find_lid(fabric, number) : NULL;

	referent->lid = port ? number : 0;
	if (!port)
		port = fabric_find_port(fabric, number);
	referent->node = fabric_find_node(fabric, number);
	if (port) {
		referent->node = port->node;
		referent->port = port->num ? port : NULL;
	}
	if (referent->node)
		return 0;
	if (or_lid)
		return error_set(err, "no port has the LID %u; weft ibnetdiscover -p lists them",
				 (unsigned)number);
	return explain_guid(fabric, number, err);
}

static bool may_be_lid(const char *word, uint64_t number)
{
	return number <= LID_PERMISSIVE && strlen(word) < GUID_DIGITS;
}

static int resolve_node(const struct fabric *fabric, const char *word, struct referent *referent,
			struct error *err)
{
	struct candidates found;
	uint64_t number;

	if (guid_from_text(word, &number))
		return resolve_number(fabric, number, may_be_lid(word, number), referent, err);
	found = find_candidates(fabric, word);
	if (found.count == 1 && found.fit >= FIT_SHORT_HOST)
		referent->node = found.nodes[0];
	else
		explain_candidates(word, &found, err);
	free(found.nodes);
	return referent->node ? 0 : -1;
}

static bool is_whole_name(const struct fabric *fabric, const char *word)
{
	for_each_node(node, fabric)
		if (!strcmp(word, node->name))
			return true;
	return false;
}

/* The length of what stands before :PORT, or 0 if @word does not end so. */
static size_t split_port(const struct fabric *fabric, const char *word, uint64_t *num)
{
	const char *colon = strrchr(word, ':');
	struct referent named = { 0 };
	struct error unused;
	char *before;

	if (!colon || guid_from_text(word, num) || !text_to_number(colon + 1, UINT32_MAX, num))
		return 0;
	if (!is_whole_name(fabric, word))
		return colon - word;
	/* A host that calls itself "leaf1:7" must not stand in for that switch's port. */
	before = xasprintf("%.*s", (int)(colon - word), word);
	resolve_node(fabric, before, &named, &unused);
	free(before);
	return named.node && strcmp(named.node->name, word) != 0 ? (size_t)(colon - word) : 0;
}

int fabric_resolve(const struct fabric *fabric, const char *word, struct referent *referent,
		   struct error *err)
{
	uint64_t num;
	size_t length = split_port(fabric, word, &num);
	char *name = length ? xasprintf("%.*s", (int)length, word) : xstrdup(word);
	int result;

	*referent = (struct referent){ 0 };
	result = resolve_node(fabric, name, referent, err);
	free(name);
	if (result || !length)
		return result;
	if (num > referent->node->num_ports || (!num && !node_is_switch(referent->node)))
		return error_set(err, "%s has no port %u; its last is %u",
				 node_label(referent->node).text, (unsigned)num,
				 referent->node->num_ports);
	if (referent->port != &referent->node->ports[num])
		referent->lid = 0;
	referent->port = &referent->node->ports[num];
	return 0;
}

bool nodes_share_host(const struct node *a, const struct node *b)
{
	size_t length, other_length;
	const char *host = name_host(a->name, &length), *other = name_host(b->name, &other_length);

	return a->type == NODE_CA && b->type == NODE_CA && length == other_length &&
	       !strncmp(host, other, length);
}

/* An adapter that is called just "node7" fits best, but the word means "node7 mlx5_1" too. */
static void add_other_adapters(const struct fabric *fabric, const char *word,
			       struct candidates *found)
{
	if (found->fit < FIT_ANY_CASE || strchr(word, ' '))
		return;
	for_each_node(node, fabric)
		if (fit_of(word, node) == FIT_HOST && nodes_share_host(node, found->nodes[0]))
			found->nodes[found->count++] = node;
}

struct referent *fabric_resolve_all(const struct fabric *fabric, const char *word, size_t *count,
				    struct error *err)
{
	uint64_t num, number;
	size_t length = split_port(fabric, word, &num);
	char *name = length ? xasprintf("%.*s", (int)length, word) : xstrdup(word);
	struct candidates found = { 0 };
	struct referent *all;

	if (!guid_from_text(name, &number))
		found = find_candidates(fabric, name);
	add_other_adapters(fabric, name, &found);
	all = xcalloc(found.count + 1, sizeof(*all));
	*count = 0;
	for (size_t i = 0; found.fit >= FIT_SHORT_HOST && i < found.count; i++) {
		struct node *node = found.nodes[i];

		if (!length || (num <= node->num_ports && (num || node_is_switch(node))))
			all[(*count)++] =
				(struct referent){ node, length ? &node->ports[num] : NULL, 0 };
	}
	if (!*count && length && found.count > 1 && found.fit >= FIT_SHORT_HOST)
		error_format(err, "none of the %zu nodes that \"%.64s\" fits has a port %u",
			     found.count, name, (unsigned)num);
	else if (!*count)
		*count = !fabric_resolve(fabric, word, all, err);
	free(found.nodes);
	free(name);
	if (*count)
		return all;
	free(all);
	return NULL;
}

static struct port *only_cabled_port(const struct node *node, const char *word, struct error *err)
{
	struct port *only = &((struct node *)node)->ports[1];
	unsigned count = 0;

	error_format(err, "%s has several ports with a cable; name one:", node_label(node).text);
	for_each_external_port(port, node) {
		if (!port->peer)
			continue;
		error_format(err, "%s%s \"%.64s:%u\"", err->text, count++ ? "," : "", word,
			     port->num);
		only = port;
	}
	return count > 1 ? NULL : only;
}

struct port *fabric_resolve_end_port(const struct fabric *fabric, const char *word,
				     struct error *err)
{
	struct referent referent;

	if (fabric_resolve(fabric, word, &referent, err))
		return NULL;
	if (node_is_switch(referent.node))
		return &referent.node->ports[0];
	return referent.port ? referent.port : only_cabled_port(referent.node, word, err);
}

struct port *fabric_resolve_port(const struct fabric *fabric, const char *word, struct error *err)
{
	struct referent referent;

	if (fabric_resolve(fabric, word, &referent, err))
		return NULL;
	if (referent.port && referent.port->num)
		return referent.port;
	if (!node_is_switch(referent.node))
		return only_cabled_port(referent.node, word, err);
	error_format(err, "%s is a switch; name one of its ports, from 1 to %u, after a colon",
		     node_label(referent.node).text, referent.node->num_ports);
	return NULL;
}
