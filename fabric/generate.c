/* Reads a generator spec, damages and shuffles the wiring as asked, and builds the model. */
#include "fabric/generate.h"

#include <string.h>

#include "fabric/generate_plan.h"
#include "fabric/rate.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"
#include "util/text.h"

#define SPACES " \t\n"

/* Locally administered, and spaced so that port GUIDs fit between. */
#define FIRST_GUID   0x0200000000100000ULL
#define GUID_SPACING 0x10

struct spec {
	const struct shape *shape;
	unsigned size[SHAPE_MAX_SIZES], sizes;
	double cut;
	uint64_t stray, seed, spare;
	bool shuffle;
	unsigned lanes;
	enum link_speed speed;
};

void fabric_generate_help(FILE *out)
{
	for (const struct shape *shape = shapes; shape->name; shape++)
		fprintf(out, "  %s %-*s %s\n", shape->name, 33 - (int)strlen(shape->name),
			shape->sizes, shape->summary);
	fputs("Any shape takes:\n"
	      "  --cut FRACTION   leave out this share of the switch-to-switch cables\n"
	      "  --stray N        add N hosts, each on a random switch of any level\n"
	      "  --spare N        give each switch N more ports, with no cable\n"
	      "  --shuffle        GUIDs and switch port numbers in no order\n"
	      "  --rate RATE      of every link, 1xSDR to 12xXDR; the default is 4xEDR\n"
	      "  --seed N         for what is random; the default is 1\n",
	      out);
}

static const struct shape *find_shape(const char *text)
{
	size_t length;

	text += strspn(text, SPACES);
	length = strcspn(text, SPACES);
	for (const struct shape *shape = shapes; shape->name; shape++)
		if (strlen(shape->name) == length && !strncmp(text, shape->name, length))
			return shape;
	return NULL;
}

bool fabric_is_spec(const char *spec)
{
	return find_shape(spec);
}

static bool parse_fraction(const char *text, double *fraction)
{
	char *end;

	*fraction = strtod(text, &end);
	return end != text && !*end && *fraction >= 0 && *fraction <= 1;
}

static int parse_option(struct spec *spec, const char *name, const char *value, struct error *err)
{
	const char *expected = NULL;

	if (!strcmp(name, "--cut")) {
		if (!parse_fraction(value, &spec->cut))
			expected = "a fraction from 0 to 1";
	} else if (!strcmp(name, "--stray")) {
		if (!text_to_number(value, TOPOLOGY_MAX_NODES, &spec->stray))
			expected = "a number of hosts";
	} else if (!strcmp(name, "--spare")) {
		if (!text_to_number(value, NODE_MAX_PORTS, &spec->spare))
			expected = "a number of ports";
	} else if (!strcmp(name, "--seed")) {
		if (!text_to_number(value, UINT64_MAX, &spec->seed))
			expected = "a number";
	} else if (!strcmp(name, "--rate")) {
		if (!rate_from_name(value, &spec->lanes, &spec->speed))
			expected = "a rate such as 4xHDR";
	} else {
		return error_set(err, "unknown option %s", name);
	}
	return expected ? error_set(err, "%s needs %s, not \"%s\"", name, expected, value) : 0;
}

static int parse_words(struct spec *spec, char *words, struct error *err)
{
	const struct shape *shape = spec->shape;
	char *rest, *word, *value;
	uint64_t size;

	strtok_r(words, SPACES, &rest);
	while ((word = strtok_r(NULL, SPACES, &rest))) {
		if (!strcmp(word, "--shuffle")) {
			spec->shuffle = true;
		} else if (!strncmp(word, "--", 2)) {
			value = strchr(word, '=');
			if (value)
				*value++ = '\0';
			else
				value = strtok_r(NULL, SPACES, &rest);
			if (parse_option(spec, word, value ? value : "", err))
				return -1;
		} else if (!text_to_number(word, TOPOLOGY_MAX_NODES, &size) || !size) {
			return error_set(err, "a size is a number from 1 to %d, not \"%s\"",
					 TOPOLOGY_MAX_NODES, word);
		} else if (spec->sizes++ < SHAPE_MAX_SIZES) {
			spec->size[spec->sizes - 1] = size;
		}
	}
	if (spec->sizes < shape->required || spec->sizes > shape->required + shape->optional)
		return error_set(err, "expected %s %s", shape->name, shape->sizes);
	return 0;
}

static int parse_spec(struct spec *spec, const char *text, struct error *err)
{
	char *words;
	int result;

	*spec = (struct spec){ find_shape(text), .seed = 1, .lanes = 4, .speed = SPEED_EDR };
	if (!spec->shape) {
		error_format(err, "unknown shape; there are");
		for (const struct shape *shape = shapes; shape->name; shape++)
			error_format(err, "%s %s", err->text, shape->name);
		return -1;
	}
	words = xstrdup(text);
	result = parse_words(spec, words, err);
	free(words);
	return result;
}

/* Every shape adds its switches before its hosts. */
static void add_extras(struct plan *plan, const struct spec *spec)
{
	unsigned switches = 0;

	while (switches < plan->num_nodes && !plan->nodes[switches].is_host)
		switches++;
	if (spec->stray && !switches && !plan->problem)
		plan->problem = "there is no switch for stray hosts";
	for (unsigned i = 0; i < spec->stray && !plan->problem; i++)
		plan_add_hosts(plan, rng_below(&plan->rng, switches), 1);
	for (unsigned i = 0; i < switches && !plan->problem; i++) {
		plan->nodes[i].ports += spec->spare;
		if (plan->nodes[i].ports > NODE_MAX_PORTS)
			plan->problem = "a switch would have more than 254 ports";
	}
	if (switches * spec->spare + 2 * plan->num_cables > TOPOLOGY_MAX_PORTS)
		plan->problem = "it would have more than 2,000,000 ports";
}

static bool is_isl(const struct plan *plan, const struct plan_cable *cable)
{
	return !plan->nodes[cable->node[0]].is_host;
}

static void cut_isls(struct plan *plan, double fraction)
{
	size_t isls = 0, kept = 0, wanted;

	for (size_t i = 0; i < plan->num_cables; i++)
		isls += is_isl(plan, &plan->cables[i]);
	wanted = (size_t)(fraction * (double)isls * 2 + 1) / 2;
	for (size_t i = 0; i < plan->num_cables; i++) {
		if (is_isl(plan, &plan->cables[i]) && rng_below(&plan->rng, isls--) < wanted)
			wanted--;
		else
			plan->cables[kept++] = plan->cables[i];
	}
	plan->num_cables = kept;
}

/* A new array of the numbers below @count. */
static unsigned *numbering(struct plan *plan, unsigned count, bool shuffle)
{
	unsigned *order = xcalloc(count, sizeof(*order));

	for (unsigned i = 0; i < count; i++)
		order[i] = i;
	if (shuffle)
		rng_permutation(&plan->rng, order, count);
	return order;
}

static void build_node(struct fabric *fabric, const struct plan_node *from, unsigned serial)
{
	uint64_t guid = FIRST_GUID + (uint64_t)serial * GUID_SPACING;
	struct node *node =
		fabric_add_node(fabric, guid, from->is_host ? NODE_CA : NODE_SWITCH, from->ports);

	node->system_guid = guid;
	node_set_description(node, from->name);
	fabric_set_port_guid(fabric, &node->ports[from->is_host], guid + from->is_host);
	if (from->is_host && !fabric->sm_port)
		fabric->sm_port = &node->ports[1];
}

static struct fabric *build(struct plan *plan, const struct spec *spec)
{
	unsigned *serials = numbering(plan, plan->num_nodes, spec->shuffle);
	unsigned **ports = xcalloc(plan->num_nodes, sizeof(*ports));
	struct fabric *fabric = fabric_create();

	for (size_t i = 0; i < plan->num_nodes; i++) {
		build_node(fabric, &plan->nodes[i], serials[i]);
		ports[i] = numbering(plan, plan->nodes[i].ports, spec->shuffle);
	}
	for (const struct plan_cable *c = plan->cables; c < plan->cables + plan->num_cables; c++) {
		struct port *ends[2];

		for (int i = 0; i < 2; i++) {
			unsigned number = ports[c->node[i]][c->port[i] - 1] + 1;

			ends[i] = &fabric->nodes[c->node[i]]->ports[number];
			port_set_rate(ends[i], spec->lanes, spec->speed);
		}
		port_link(ends[0], ends[1]);
	}
	for (size_t i = 0; i < plan->num_nodes; i++)
		free(ports[i]);
	free(ports);
	free(serials);
	return fabric;
}

struct fabric *fabric_generate(const char *spec, struct error *err)
{
	struct fabric *fabric = NULL;
	struct plan plan = { 0 };
	struct spec parsed;

	if (parse_spec(&parsed, spec, err)) {
		error_format(err, "fabric \"%.200s\": %s", spec, err->text);
		return NULL;
	}
	plan.rng.state = parsed.seed;
	parsed.shape->wire(&plan, parsed.size);
	add_extras(&plan, &parsed);
	if (plan.problem) {
		error_format(err, "fabric \"%.200s\": %s", spec, plan.problem);
	} else {
		cut_isls(&plan, parsed.cut);
		fabric = build(&plan, &parsed);
	}
	free(plan.nodes);
	free(plan.cables);
	return fabric;
}
