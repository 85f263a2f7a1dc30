/* Labels for Kubernetes' nodes, Kueue's Topology over them, and Volcano's HyperNodes. */
#include "diag/operator/export/export.h"

#include <ctype.h>
#include <string.h>

#include "diag/command.h"
#include "util/alloc.h"
#include "util/hash.h"

/* Of a label's value, and of the name in its key. */
#define LONGEST_NAME   63
#define LONGEST_PREFIX 253
#define HASH_DIGITS    8

/* Kueue takes 16 levels, and the last is the host. */
#define MOST_TIERS 15

#define DEFAULT_KEY "fabric.topograph.run/tier-"

struct hierarchy {
	const struct host_tree *tree;
	uint32_t *tiers;
	unsigned num_tiers;
	char **names; /* as tiers, for each branch that stands for some leaf */
};

static bool is_word(const char *text, size_t length, size_t longest, const char *inner)
{
	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)text[i]) &&
		    (!i || i + 1 == length || !strchr(inner, text[i])))
			return false;
	return length && length <= longest;
}

static bool is_key(const char *key)
{
	const char *name = strchr(key, '/') ? strchr(key, '/') + 1 : key;

	for (const char *c = key; c < name; c++)
		if (isupper((unsigned char)*c))
			return false;
	return (name == key || is_word(key, name - 1 - key, LONGEST_PREFIX, "-.")) &&
	       is_word(name, strlen(name), LONGEST_NAME, "-_.");
}

json_t *export_read_label_keys(const char *list, struct error *err)
{
	char *copy = xstrdup(list), *rest = copy;
	json_t *keys = json_array(), *seen = json_object();

	for (const char *key; keys && (key = strsep(&rest, ","));) {
		if (is_key(key) && !json_object_get(seen, key)) {
			json_array_append_new(keys, json_string(key));
			json_object_set_new(seen, key, json_true());
			continue;
		}
		error_format(err, "\"%.64s\" %s", key,
			     is_key(key) ? "comes twice" :
					   "is no key of a label, as example.org/leaf is");
		json_decref(keys);
		keys = NULL;
	}
	json_decref(seen);
	free(copy);
	return keys;
}

/* Good both as a label's value and as an object's name, and unlike all in @taken. */
static char *claim_name(json_t *taken, const char *wish, unsigned tier)
{
	char name[LONGEST_NAME + 1];
	size_t length = 0;
	bool is_whole = strlen(wish) <= LONGEST_NAME;

	for (const char *c = wish; *c && length < LONGEST_NAME; c++)
		if (isalnum((unsigned char)*c) || length)
			name[length++] = isalnum((unsigned char)*c) ? (char)tolower(*c) : '-';
	while (length && name[length - 1] == '-')
		length--;
	name[length] = '\0';
	for (uint64_t hash = hash_text(tier, wish);
	     !is_whole || !*name || json_object_get(taken, name); hash = mix64(hash)) {
		length = MIN(length, LONGEST_NAME - HASH_DIGITS - 1);
		snprintf(name + length, sizeof(name) - length, "%s%08x", length ? "-" : "",
			 (unsigned)(hash >> 32));
		is_whole = true;
	}
	json_object_set_new(taken, name, json_true());
	return xstrdup(name);
}

static size_t place_of(const struct hierarchy *h, unsigned tier, size_t branch)
{
	return tier * h->tree->count + h->tiers[tier * h->tree->count + branch];
}

static struct hierarchy hierarchy_open(const struct host_tree *tree)
{
	struct hierarchy h = { .tree = tree };
	json_t *taken = json_object();

	h.tiers = host_tree_tiers(tree, &h.num_tiers);
	h.names = xcalloc(h.num_tiers * tree->count, sizeof(*h.names));
	for (unsigned tier = 0; tier < h.num_tiers; tier++)
		for (size_t i = 0; i < tree->count; i++) {
			size_t place = place_of(&h, tier, i);

			if (!tree->branches[i].level && !h.names[place])
				h.names[place] = claim_name(
					taken, tree->branches[place % tree->count].name, tier);
		}
	json_decref(taken);
	return h;
}

static void hierarchy_close(struct hierarchy *h)
{
	for (size_t i = 0; i < h->num_tiers * h->tree->count; i++)
		free(h->names[i]);
	free(h->names);
	free(h->tiers);
}

static unsigned count_labels(const struct hierarchy *h, const json_t *keys)
{
	return MIN(h->num_tiers, keys ? MIN(json_array_size(keys), MOST_TIERS) : MOST_TIERS);
}

static struct line key_of(const json_t *keys, unsigned tier)
{
	struct line key;

	if (keys)
		line_format(&key, "%s", json_string_value(json_array_get(keys, tier)));
	else
		line_format(&key, DEFAULT_KEY "%u", tier);
	return key;
}

/* The kubelet registers a host's name in lower case. */
static struct line node_of(const char *host)
{
	struct line node;

	line_format(&node, "%s", host);
	for (char *c = node.text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return node;
}

/* Commands and not manifests, which would create a Node for each host that is none. */
void export_kubernetes(FILE *out, const struct host_tree *tree, const json_t *keys, bool json)
{
	struct hierarchy h = hierarchy_open(tree);
	json_t *nodes = json_object(), *labels, *value, *unused;
	const char *host, *key;

	for (size_t i = 0; i < tree->count; i++) {
		if (tree->branches[i].level)
			continue;
		labels = json_object();
		for (unsigned tier = 0; tier < count_labels(&h, keys); tier++)
			json_object_set_new(labels, key_of(keys, tier).text,
					    json_string(h.names[place_of(&h, tier, i)]));
		json_object_foreach(tree->branches[i].members, host, unused)
			json_object_set(nodes, node_of(host).text, labels);
		json_decref(labels);
	}
	hierarchy_close(&h);
	if (json) {
		command_print_json(nodes);
		return;
	}
	json_object_foreach(nodes, host, labels) {
		fprintf(out, "kubectl label --overwrite node %s", host);
		json_object_foreach(labels, key, value)
			fprintf(out, " %s=%s", key, json_string_value(value));
		fputc('\n', out);
	}
	json_decref(nodes);
}

void export_kueue(FILE *out, const struct host_tree *tree, const json_t *keys)
{
	struct hierarchy h = hierarchy_open(tree);

	fputs("# For the labels of weft export kubernetes.\n"
	      "apiVersion: kueue.x-k8s.io/v1beta2\nkind: Topology\nmetadata:\n  name: fabric\n"
	      "spec:\n  levels:\n",
	      out);
	for (unsigned tier = count_labels(&h, keys); tier--;)
		fprintf(out, "    - nodeLabel: \"%s\"\n", key_of(keys, tier).text);
	fputs("    - nodeLabel: \"kubernetes.io/hostname\"\n", out);
	hierarchy_close(&h);
}

static void write_member(FILE *out, const char *type, const char *name)
{
	fprintf(out,
		"    - type: %s\n      selector:\n        exactMatch:\n          name: \"%s\"\n",
		type, name);
}

static void write_hypernode(FILE *out, const struct hierarchy *h, unsigned tier, size_t branch)
{
	size_t count = h->tree->count;
	const char *host;
	json_t *unused;

	fprintf(out,
		"---\napiVersion: topology.volcano.sh/v1alpha1\nkind: HyperNode\nmetadata:\n"
		"  name: \"%s\"\nspec:\n  tier: %u\n  members:\n",
		h->names[tier * count + branch], tier + 1);
	if (!tier)
		json_object_foreach(h->tree->branches[branch].members, host, unused)
			write_member(out, "Node", node_of(host).text);
	for (size_t i = 0; tier && i < count; i++)
		if (h->names[(tier - 1) * count + i] && h->tiers[tier * count + i] == branch)
			write_member(out, "HyperNode", h->names[(tier - 1) * count + i]);
}

void export_volcano(FILE *out, const struct host_tree *tree)
{
	struct hierarchy h = hierarchy_open(tree);

	for (unsigned tier = 0; tier < h.num_tiers; tier++)
		for (size_t i = 0; i < tree->count; i++)
			if (h.names[tier * tree->count + i])
				write_hypernode(out, &h, tier, i);
	hierarchy_close(&h);
}
