/* The engine and its files, checked and read once. Immutable. */
#ifndef ROUTING_MODEL_POLICY_H
#define ROUTING_MODEL_POLICY_H

#include "routing/model/graph.h"
#include "util/error.h"

enum route_engine {
	ENGINE_AUTO,
	ENGINE_LAYERED, /* on fabrics that are not trees; trees need no VLs */
	ENGINE_MINHOP,
	ENGINE_FILE,
};

struct guid_list {
	uint64_t *guids; /* in the order of the file */
	size_t count;
};

struct route_policy {
	enum route_engine engine;
	struct table_dump *dump;    /* for ENGINE_FILE */
	enum route_engine fallback; /* if the dump is refused; ENGINE_FILE for none */
	struct guid_list roots, compute_nodes, routing_order;
	char choice[256];
	bool refuses_layered;
	unsigned further_holders;
};

struct route_settings {
	const char *engines; /* as OpenSM's -R; NULL for auto */
	const char *lfts_file;
	const char *root_guid_file;
	const char *cn_guid_file;
	const char *guid_routing_order_file;
	bool has_qos_classes; /* which need SLs and VLs of their own */
};

/* Returns 0, or -1 if settings->engines cannot be used. It reads no file. */
int route_policy_check_engine(const struct route_settings *settings, struct error *err);

struct route_policy *route_policy_create(const struct route_settings *settings, struct error *err);

/* For the log: which engine the settings selected, and why; "" for plain auto. */
const char *route_policy_describe(const struct route_policy *policy);

/* For the operator, if the engine that was named is not used; otherwise NULL. */
const char *route_policy_warning(const struct route_policy *policy);

/* Whether some results may need particular SLs; see vls.h. */
bool route_policy_may_use_vls(const struct route_policy *policy);

/* Keeps @policy, which may be NULL, for one more route_policy_free(). Both need one thread. */
struct route_policy *route_policy_hold(const struct route_policy *policy);
void route_policy_free(struct route_policy *policy);

#endif
