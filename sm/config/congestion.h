/* The cc_* keys: what switches and adapters are to hold for congestion control. Pure. */
#ifndef SM_CONFIG_CONGESTION_H
#define SM_CONFIG_CONGESTION_H

#include "mad/congestion.h"

#define CC_TABLE_MAX (2 * CC_TABLE_BLOCK_SIZE)

struct cc_port_mask {
	uint8_t bytes[CC_PORT_MASK_SIZE];
};

/* Entries beyond the count are 0. */
struct cc_table {
	uint16_t count;
	uint16_t entries[CC_TABLE_MAX];
};

struct cc_by_sl {
	uint16_t values[CC_NUM_SLS];
};

struct cc_settings {
	uint64_t sw_cong_setting_control_map;
	struct cc_port_mask sw_cong_setting_victim_mask, sw_cong_setting_credit_mask;
	uint64_t sw_cong_setting_threshold;
	uint64_t sw_cong_setting_packet_size;
	uint64_t sw_cong_setting_credit_starvation_threshold;
	uint64_t sw_cong_setting_credit_starvation_return_delay;
	uint64_t sw_cong_setting_marking_rate;
	uint64_t ca_cong_setting_port_control;
	uint64_t ca_cong_setting_control_map;
	struct cc_by_sl ca_cong_setting_ccti_timer, ca_cong_setting_ccti_increase;
	struct cc_by_sl ca_cong_setting_trigger_threshold, ca_cong_setting_ccti_min;
	struct cc_table cct;
};

/* These take a key's value, and return 0 or -1. */
int cc_port_mask_parse(const char *text, struct cc_port_mask *mask, struct error *err);
int cc_entry_parse(const char *text, uint64_t *entry, struct error *err);
int cc_table_parse(const char *text, struct cc_table *table, size_t *at, struct error *err);

/* "SL VALUE". The other SLs keep what earlier lines gave them. */
int cc_by_sl_parse(const char *text, unsigned max, struct cc_by_sl *by_sl, struct error *err);

struct cc_switch_setting cc_wanted_of_switch(const struct cc_settings *settings);
struct cc_ca_setting cc_wanted_of_ca(const struct cc_settings *settings);

/* An empty table is one block. */
unsigned cc_table_blocks(const struct cc_settings *settings);
struct cc_table_block cc_wanted_block(const struct cc_settings *settings, unsigned block);

/* Equal for settings that give devices the same. */
uint64_t cc_digest(const struct cc_settings *settings);

#endif
