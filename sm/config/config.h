/*
 * weftd's settings: from defaults, then the file that -F names, then the command line; and what
 * the files that those name contain. A reload replaces the whole, so keep no pointer into it.
 */
#ifndef SM_CONFIG_CONFIG_H
#define SM_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "sm/config/congestion.h"
#include "sm/config/qos_tables.h"
#include "util/error.h"

struct json_t;
struct report;

/* The values of part_enforce. */
#define ENFORCE_INBOUND	 1
#define ENFORCE_OUTBOUND 2

struct guid_set {
	uint64_t *guids;
	size_t count;
};

/* A line of prefix_routes_file. 0 stands for any. */
struct prefix_route {
	uint64_t prefix, router_guid;
};

/* A line of guid2lid or guid2mkey. */
struct guid_value {
	uint64_t guid, value;
};

/* The parts of the subnet's settings, each of which changes as a whole; see items.h. */
enum item {
	ITEM_NONE,
	ITEM_PREFIX,
	ITEM_LMC,
	ITEM_SM_SL,
	ITEM_PARTITIONS,
	ITEM_QOS,
	ITEM_NAMES,
	ITEMS
};

/* The settings that belong to the subnet, and not to one manager. */
struct subnet_settings {
	uint64_t subnet_prefix;
	uint64_t lmc;
	uint64_t sm_sl;
	uint64_t part_enforce;
	bool allow_both_pkeys;
	bool qos;
	bool has_overrides;   /* see keeper_override() */
	bool has_qos_classes; /* QoS is on, and something gives SLs or VLs a meaning */
	struct qos_tables qos_tables[QOS_TARGETS];
	/* Never NULL: without a file, the default one alone. The first has the tenants too. */
	struct partitions *partitions, *file_partitions;
	const struct json_t *tenants;  /* see tenants.h; NULL until there has been one */
	struct qos_policy *qos_policy; /* NULL without qos or without a file */
	struct name_map *names;	       /* may be NULL */
	uint64_t digests[ITEMS];       /* equal for items that mean the same, tenants apart */
};

/* Members are named as their keys, most of which are OpenSM's. table.c says what each means. */
/* The value of virt_enabled with which virtual ports are managed. */
#define VIRT_MANAGED 2

struct sm_config {
	/* What this manager's files say. What is in force is the policy; see sm/policy/. */
	struct subnet_settings own;

	char *config_file;
	char *state_dir;
	char *log_file;
	char *pidfile;
	char *create_config;
	char *device;
	uint64_t port;
	uint64_t guid;
	bool once;
	bool background;
	bool verbose;
	bool check_config;
	bool help;
	bool version;

	uint64_t sm_priority;
	uint64_t sminfo_polling_timeout; /* in ms */
	uint64_t polling_retry_number;
	struct guid_set allowed_sm_guids; /* empty allows all */
	bool sm_inactive;
	bool observe;

	uint64_t sweep_interval;
	uint64_t audit_period;
	uint64_t transaction_timeout;
	uint64_t transaction_retries;
	uint64_t max_wire_smps;
	uint64_t max_smps_per_device;

	bool reassign_lids;
	bool honor_guid2lid_file;
	bool no_clients_rereg;
	char *guid2lid_file;
	char *node_name_map_name;

	uint64_t sm_key;
	uint64_t sa_key;
	uint64_t m_key; /* not what a port holds: for that, see sm/subnet/keys.h */
	uint64_t m_key_lease_period;
	uint64_t m_key_protection_level;
	uint64_t key_mgr_seed;
	bool m_key_per_port;
	bool m_key_lookup;
	char *guid2mkey_file;

	uint64_t subnet_timeout;
	uint64_t packet_life_time;
	uint64_t head_of_queue_lifetime;
	uint64_t leaf_head_of_queue_lifetime;
	uint64_t vl_stall_count;
	uint64_t leaf_vl_stall_count;
	uint64_t local_phy_errors_threshold;
	uint64_t overrun_errors_threshold;
	uint64_t max_op_vls;
	uint64_t force_link_width;
	uint64_t force_link_speed;
	uint64_t force_link_speed_ext;
	uint64_t force_link_speed_ext2;
	uint64_t fdr10;

	char *routing_engine;
	char *lfts_file;
	char *root_guid_file;
	char *cn_guid_file;
	char *guid_routing_order_file;
	char *pgrp_policy_file;
	bool quarantine;
	bool quarantine_on_errors;

	char *partition_config_file;
	bool no_partition_enforcement;

	char *qos_policy_file;

	bool congestion_control;
	uint64_t cc_key;
	uint64_t cc_max_outstanding_mads;
	struct cc_settings cc; /* the other keys that begin with cc_ */

	char *prefix_routes_file;
	uint64_t sm_assigned_guid;
	bool consolidate_ipv6_snm_req;
	bool disable_multicast;
	bool use_mfttop;
	bool mcgroup_join_validation;
	bool ipoib_mcgroup_creation_validation;
	bool use_original_extended_sa_rates_only;
	uint64_t max_rate_enum;
	bool sa_enhanced_trust_model; /* the strict mode */
	bool sa_etm_allow_untrusted_proxy_requests;
	bool sa_etm_allow_untrusted_guidinfo_rec;
	bool sa_etm_allow_guidinfo_rec_by_vf;
	bool sa_check_sgid_spoofing;
	uint64_t virt_enabled, virt_default_hop_limit;
	uint64_t sa_etm_max_num_mcgs; /* 0 in these three is no limit */
	uint64_t sa_etm_max_num_srvcs;
	uint64_t sa_etm_max_num_event_subs;

	bool perfmgr;
	bool perfmgr_ignore_cas;
	bool perfmgr_log_errors;
	bool perfmgr_xmit_wait_log;
	uint64_t perfmgr_sweep_time_s;
	uint64_t perfmgr_max_outstanding_queries;
	uint64_t perfmgr_xmit_wait_threshold;
	uint64_t perfmgr_error_threshold;
	uint64_t perfmgr_symbol_error_threshold;
	uint64_t perfmgr_discard_threshold;
	char *http_address;
	char *http_allowed_hosts;
	char *http_token_file;
	char *http_tls_cert_file;
	char *http_tls_key_file;
	char *http_tls_client_ca_file;
	uint64_t http_rate_limit;
	bool http_require_login;

	/* What config_load() has read. */
	struct route_policy *route_policies[2]; /* without and with QoS classes */
	struct http_access *http_access;
	struct prefix_route *prefix_routes;
	size_t num_prefix_routes;
	struct guid_value *old_lids, *old_m_keys;
	size_t num_old_lids, num_old_m_keys;

	struct config_source *sources; /* where each value came from, for messages and reloads */
};

void config_init(struct sm_config *config);
void config_free(struct sm_config *config);

/* Sets one key as a flag would, so that it outlasts reloads. Returns 0 or -1. */
int config_set(struct sm_config *config, const char *key, const char *value, struct error *err);

/*
 * Reads config_file, if it is set, beneath what config_set() gave, and then every file that the
 * keys name. Call it once. Returns 0, or -1 if it has added errors to @report; if that is NULL,
 * what there is to say is logged.
 */
int config_load(struct sm_config *config, struct report *report);

/* Whether the file or a flag has set @key, even to its default. */
bool config_names(const struct sm_config *config, const char *key);

/* Initialises @fresh with the flags of @old, for config_load(). */
void config_init_like(struct sm_config *fresh, const struct sm_config *old);

/* Takes the flags, and loads. Returns 0, EXIT_FAILURE or EXIT_USAGE. */
int config_from_arguments(struct sm_config *config, int argc, char **argv, struct error *err);

void config_print_help(FILE *out);

/* Writes a new file with every key: those that were set, and the others as comments. */
int config_write_template(const struct sm_config *config, const char *path, struct error *err);

#endif
