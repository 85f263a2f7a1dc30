/* Turns settings into a policy: picks the engine, and reads the files that it needs. */
#include "routing/model/policy.h"

#include <string.h>
#include <strings.h>

#include "fabric/guid_file.h"
#include "routing/model/dump_read.h"
#include "util/alloc.h"
#include "util/text.h"

#define SEPARATORS ", \t"

static const struct engine_name {
	const char *name;
	enum route_engine engine;
} engine_names[] = {
	{ "auto", ENGINE_AUTO },
	{ "layered", ENGINE_LAYERED },
	{ "minhop", ENGINE_MINHOP },
	{ "file", ENGINE_FILE },
	/* These work whatever SL a host picks. */
	{ "ftree", ENGINE_AUTO },
	{ "updn", ENGINE_AUTO },
	{ "dnup", ENGINE_AUTO },
	{ "dor", ENGINE_AUTO },
	{ "nue", ENGINE_AUTO },
	{ "sssp", ENGINE_AUTO },
	/* These need hosts to ask the SA for their SL. */
	{ "dfsssp", ENGINE_LAYERED },
	{ "lash", ENGINE_LAYERED },
	{ "torus-2QoS", ENGINE_LAYERED },
};

static const char *const engine_summaries[] = {
	[ENGINE_AUTO] = "auto: complete, balanced and free of credit loops on any SL",
	[ENGINE_LAYERED] = "layered: shortest paths kept safe by VLs, or auto on a tree",
	[ENGINE_MINHOP] = "minhop: shortest paths, which may form credit loops",
	[ENGINE_FILE] = "file: the tables of lfts_file, if the verifier accepts them",
};

static const struct engine_name *find_engine(const char *name, struct error *err)
{
	const struct engine_name *nearest = engine_names;

	for (size_t i = 0; i < ARRAY_SIZE(engine_names); i++) {
		if (!strcasecmp(name, engine_names[i].name))
			return &engine_names[i];
		if (text_distance(name, engine_names[i].name) < text_distance(name, nearest->name))
			nearest = &engine_names[i];
	}
	if (!strncasecmp(name, "ar_", 3))
		error_format(
			err,
			"routing engine \"%.40s\" uses adaptive routing, which Weft cannot set "
			"up and which would be lost; -R auto accepts that",
			name);
	else if (text_distance(name, nearest->name) <= 2)
		error_format(err, "unknown routing engine \"%.40s\"; did you mean %s?", name,
			     nearest->name);
	else
		error_format(err,
			     "unknown routing engine \"%.40s\"; use auto, layered, minhop or file",
			     name);
	return NULL;
}

/* The first engine of a list is the one to use, because only file can fail. */
static int choose_engine(struct route_policy *policy, char *list, bool has_classes,
			 struct error *err)
{
	const char *first = NULL;
	char *rest;

	for (char *name = strtok_r(list, SEPARATORS, &rest); name;
	     name = strtok_r(NULL, SEPARATORS, &rest)) {
		const struct engine_name *known;
		enum route_engine engine;

		if (!strcasecmp(name, "no_fallback"))
			continue;
		known = find_engine(name, err);
		if (!known)
			return -1;
		/* Layered picks each path's SL and VL, so it would merge the classes. */
		engine = has_classes && known->engine == ENGINE_LAYERED ? ENGINE_AUTO :
									  known->engine;
		policy->refuses_layered |= !first && has_classes && !strcmp(known->name, "layered");
		if (!first) {
			first = known->name;
			policy->engine = policy->fallback = engine;
		} else if (policy->fallback == ENGINE_FILE) {
			policy->fallback = engine;
		}
	}
	if (!first || first == engine_names[0].name)
		return 0;
	snprintf(policy->choice, sizeof(policy->choice), "routing engine %s%s selects %s", first,
		 has_classes ? " with QoS classes" : "", engine_summaries[policy->engine]);
	return 0;
}

static int read_guids(const char *path, struct guid_list *list, struct error *err)
{
	struct line_reader reader;
	struct guid_file file = { .reader = &reader };
	const char *word;

	if (!path || !*path)
		return 0;
	if (line_reader_open_path(&reader, path, GUID_FILE_MAX_MIB, err))
		return -1;
	word = guid_file_read(&file, SIZE_MAX);
	*list = (struct guid_list){ file.guids, file.count };
	if (word)
		error_format(
			err,
			"%s:%u: \"%.40s\" is not a GUID; write one a line, such as 0x0002c90300001234",
			path, reader.number, word);
	line_reader_close(&reader);
	return word ? -1 : 0;
}

static int read_files(struct route_policy *policy, const struct route_settings *settings,
		      struct error *err)
{
	if (read_guids(settings->root_guid_file, &policy->roots, err) ||
	    read_guids(settings->cn_guid_file, &policy->compute_nodes, err) ||
	    read_guids(settings->guid_routing_order_file, &policy->routing_order, err))
		return -1;
	if (policy->engine != ENGINE_FILE)
		return 0;
	if (!settings->lfts_file || !*settings->lfts_file)
		return error_set(err,
				 "routing engine file needs lfts_file (-U), a dump of the tables");
	policy->dump = table_dump_read(settings->lfts_file, err);
	return policy->dump ? 0 : -1;
}

static int take_engine(struct route_policy *policy, const struct route_settings *settings,
		       struct error *err)
{
	char *list = xstrdup(settings->engines ? settings->engines : "");
	int status = choose_engine(policy, list, settings->has_qos_classes, err);

	free(list);
	return status;
}

int route_policy_check_engine(const struct route_settings *settings, struct error *err)
{
	return take_engine(&(struct route_policy){ 0 }, settings, err);
}

struct route_policy *route_policy_create(const struct route_settings *settings, struct error *err)
{
	struct route_policy *policy = xcalloc(1, sizeof(*policy));

	if (!take_engine(policy, settings, err) && !read_files(policy, settings, err))
		return policy;
	route_policy_free(policy);
	return NULL;
}

const char *route_policy_describe(const struct route_policy *policy)
{
	return policy->choice;
}

const char *route_policy_warning(const struct route_policy *policy)
{
	return policy->refuses_layered ?
		       "the engine layered cannot keep QoS classes apart, so auto routes in its place; set routing_engine to auto, or remove the QoS policy, tables and SLs" :
		       NULL;
}

bool route_policy_may_use_vls(const struct route_policy *policy)
{
	return policy->engine == ENGINE_LAYERED || policy->fallback == ENGINE_LAYERED;
}

struct route_policy *route_policy_hold(const struct route_policy *policy)
{
	struct route_policy *held = (struct route_policy *)policy;

	if (held)
		held->further_holders++;
	return held;
}

void route_policy_free(struct route_policy *policy)
{
	if (!policy || policy->further_holders--)
		return;
	table_dump_free(policy->dump);
	free(policy->roots.guids);
	free(policy->compute_nodes.guids);
	free(policy->routing_order.guids);
	free(policy);
}
