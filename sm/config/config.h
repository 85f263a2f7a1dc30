/* weftd's settings: from defaults, then the file that -F names, then the command line. */
#ifndef SM_CONFIG_CONFIG_H
#define SM_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/error.h"

/* Members are named as their keys, which are OpenSM's. options.c says what each means. */
struct sm_config {
	char *config_file;
	char *state_dir;
	char *log_file;
	char *device;
	uint64_t port;
	uint64_t guid;
	uint64_t sm_priority;
	uint64_t lmc;
	uint64_t sweep_interval;
	uint64_t transaction_timeout;
	uint64_t transaction_retries;
	uint64_t max_wire_smps;
	uint64_t max_smps_per_device;
	uint64_t subnet_prefix;
	uint64_t sm_key;
	uint64_t m_key;
	uint64_t m_key_lease_period;
	uint64_t m_key_protection_level;
	uint64_t subnet_timeout;
	uint64_t packet_life_time;
	uint64_t head_of_queue_lifetime;
	uint64_t leaf_head_of_queue_lifetime;
	uint64_t vl_stall_count;
	uint64_t leaf_vl_stall_count;
	uint64_t local_phy_errors_threshold;
	uint64_t overrun_errors_threshold;
	uint64_t max_op_vls;
	char *routing_engine;
	char *lfts_file;
	char *root_guid_file;
	char *cn_guid_file;
	char *guid_routing_order_file;
	char *partition_config_file;
	char *qos_policy_file;
	bool qos;
	bool reassign_lids;
	bool once;
	bool verbose;
	bool check_config;
	bool help;
	bool version;
};

void config_init(struct sm_config *config);
void config_free(struct sm_config *config);

/* Sets one key, as a line of the file would. Returns 0 or -1. */
int config_set(struct sm_config *config, const char *key, const char *value, struct error *err);

/* Applies the flags, and beneath them the file they name. Returns 0, EXIT_FAILURE or EXIT_USAGE. */
int config_from_arguments(struct sm_config *config, int argc, char **argv, struct error *err);

void config_print_help(FILE *out);

#endif
