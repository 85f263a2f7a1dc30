/*
 * The keys of OpenSM, and of NVIDIA's version of it, that Weft knows but does not act on. A default
 * is given where it is TRUE, FALSE or a number, so that a site's own choices can be pointed out.
 */
#include "sm/config/options.h"

#include <string.h>
#include <strings.h>

/* clang-format off */
const struct foreign_group foreign_groups[] = {
	{ "Weft always works this way, or has no such choice to make.",
	  "keep_pkey_indexes=TRUE sweep_on_trap=TRUE force_heavy_sweep=FALSE "
	  "use_ucast_cache=FALSE use_optimized_slvl=FALSE perfmgr_redir=TRUE "
	  "perfmgr_query_cpi=TRUE perfmgr_rm_nodes=TRUE fsync_high_avail_files=TRUE "
	  "drop_event_subscriptions=FALSE babbling_port_policy=FALSE "
	  "suppress_sl2vl_mad_status_errors=FALSE enable_quirks=FALSE exit_on_fatal=TRUE",
	  false },
	{ "Weft always holds the election, and gives a switch one LID.",
	  "ignore_other_sm=FALSE lmc_esp0=FALSE",
	  false },
	{ "They tune OpenSM's routing engines, which Weft replaces.",
	  "port_profile_switch_nodes=FALSE port_prof_ignore_file hop_weights_file "
	  "port_search_ordering_file dimn_ports_file avoid_throttled_links=FALSE "
	  "connect_roots=FALSE lid_matrix_dump_file io_guid_file quasi_ftree_indexing=FALSE "
	  "max_reverse_hops=0 ids_guid_file do_mesh_analysis=FALSE lash_start_vl=0 "
	  "nue_max_num_vls=1 nue_include_switches=FALSE port_shifting=FALSE scatter_ports=0 "
	  "guid_routing_order_no_scatter=FALSE torus_config",
	  false },
	{ "They tune OpenSM's threads and queues.",
	  "max_wire_smps2=4 max_smps_timeout=600000 long_transaction_timeout=500 "
	  "max_msg_fifo_timeout=10000 single_thread=FALSE",
	  false },
	{ "Only the flag -B puts weftd into the background, so that one file serves a service manager too.",
	  "daemon=FALSE",
	  false },
	{ "The command weft and fabric.db take the place of a console, plugins and dumps.",
	  "console console_port=10000 sa_db_file sa_db_dump=FALSE dump_files_dir "
	  "event_db_dump_file event_plugin_name event_plugin_options",
	  false },
	{ "Weft appends each line to its log at once and never shortens it; -v adds detail, and logrotate can limit the size.",
	  "log_flags=3 force_log_flush=FALSE log_max_size=0 accum_log_file=TRUE "
	  "per_module_logging_file log_prefix",
	  false },
	{ "They do not limit the VLs in OpenSM either; max_op_vls does.",
	  "qos_max_vls=0 qos_ca_max_vls=0 qos_sw0_max_vls=0 qos_swe_max_vls=0 qos_rtr_max_vls=0",
	  false },
	{ "They belong to NVIDIA's subnet manager.",
	  "activity_report_subjects adaptive_timeout_sl_mask additional_gi_supporting_devices "
	  "additional_mepi_force_devices adv_routing_engine aguid_default_hop_limit "
	  "aguid_inout_notice allow_sm_port_reset ar_mode ar_sl_mask ar_transport_mask "
	  "ar_tree_asymmetric_flow auto_join_hca_wo_topo cache_ar_group_id "
	  "calculate_missing_routes cc_key_lease_period cc_key_protect_bit client_rereg_mode "
	  "congestion_control_policy_file consolidate_ipv4_mask default_mcg_mtu "
	  "default_mcg_rate device_configuration_file dfp_down_up_turns_mode "
	  "dfp_find_roots_color_algorithm dfp_max_cas_on_spine disable_default_gi_support "
	  "dor_hyper_cube_mode drop_subscr_on_report_fail dump_ar enable_ar_by_device_cap "
	  "enable_crashd enable_inc_mc_routing enable_performance_logging "
	  "enable_queries_during_routing enable_sm_port_failover enable_subnet_lst "
	  "enable_virt_rec_ext enable_vl_packing enhanced_qos_policy_file "
	  "enhanced_qos_vport0_unlimit_default_rl fast_recovery_conf_file fast_recovery_enabled "
	  "find_roots_color_algorithm force_heavy_sweep_window ftree_ca_order_dump_file "
	  "get_mft_tables gmp_threads gmp_traps_threads_num hbf_hash_fields hbf_hash_type "
	  "hbf_seed hbf_seed_type hbf_sl_mask hbf_weights hm_ca_flapping_action "
	  "hm_ca_illegal_action hm_ca_manual_action hm_ca_noisy_action hm_ca_reboot_action "
	  "hm_ca_seterr_action hm_ca_unresponsive_action hm_num_flapping_sweeps "
	  "hm_num_flapping_sweeps_window hm_num_illegal hm_num_no_resp_sweeps "
	  "hm_num_no_resp_sweeps_window hm_num_reboots hm_num_set_err_sweeps "
	  "hm_num_set_err_sweeps_window hm_num_traps hm_num_traps_period_secs "
	  "hm_reboots_period_secs hm_sw_flapping_action hm_sw_illegal_action "
	  "hm_sw_manual_action hm_sw_noisy_action hm_sw_reboot_action hm_sw_seterr_action "
	  "hm_sw_unresponsive_action hm_unhealthy_ports_checks improved_lmc_path_distribution "
	  "lids_per_rtr load_inform_info_from_sadb master_sm_lid master_sm_priority "
	  "max_alt_dr_path_retries max_cas_on_spine max_msg_fifo_len max_neighbor_mtu "
	  "max_op_vls_ca max_op_vls_rtr max_op_vls_sw max_sa_reports_on_wire "
	  "max_sa_reports_queued max_seq_redisc max_threads_per_core max_topologies_per_sw "
	  "max_wire_smps_per_device mc_primary_root_guid mc_roots_file mc_secondary_root_guid "
	  "mepi_cache_enabled mepi_enabled_speeds mlnx_congestion_control "
	  "mlnx_enhanced_link_enable multicast_optimization n2n_key_lease_period "
	  "n2n_key_protect_bit n2n_max_outstanding_mads offsweep_balancing_enabled "
	  "offsweep_balancing_window osm_perflog_dump_limit osm_stats_dump_limit "
	  "osm_stats_dump_per_sm_port osm_stats_interval override_create_mcg_sl "
	  "pfrn_mask_clear_timeout pfrn_mask_force_clear_timeout pfrn_sl "
	  "plugin_name port_ame_bit_change_action port_ext_speed2_change_action "
	  "port_ext_speed_change_action port_mepi_speed_change_action port_mtu_change_action "
	  "port_speed_change_action port_vl_change_action ppcc_algo_dir pqft_structure "
	  "rch_policy_file reports rereg_on_guid_migr router_policy_file routing_flags "
	  "routing_threads_num rtr_aguid_enable rtr_pr_flow_label rtr_pr_mtu rtr_pr_rate "
	  "rtr_pr_sl rtr_pr_tclass rtr_selection_algo_parameters rtr_selection_function "
	  "rtr_selection_seed sa_db_dump_file sa_pr_full_world_queries_allowed "
	  "sa_rate_threshold sharp_enabled shield_mode sm_assign_guid_func sm_db_dump "
	  "smp_threads standalone subnet_lst_file support_mepi_speeds "
	  "support_mlnx_enhanced_link suppress_mc_pkey_traps sweep_every_hup_signal "
	  "syslog_log_flags tenants_policy_file topo_config_file topo_policy_file "
	  "updn_lid_tracking_converge_routes updn_lid_tracking_mode "
	  "updn_lid_tracking_prefer_total_routes use_optimized_port_mask_slvl "
	  "use_scatter_for_switch_lid validate_smps verbose_bypass_policy_file "
	  "virt_dump_file virt_max_ports_in_process "
	  "vs_key_ci_protect_bits vs_key_lease_period vs_max_outstanding_mads",
	  true },
	{ 0 },
};

const struct refused_key refused_keys[] = {
	{ "cc_key_enable", "keys for congestion control", 2 },
	{ "vs_key_enable", "keys for vendor-specific management", 2 },
	{ "n2n_key_enable", "keys for node-to-node management", 2 },
	{ "service_name2key_map_file", "a fixed key for each service name", 0 },
	{ "tenants_policy_enabled", "a tenants policy", 1 },
	{ "router_policy_enabled", "a policy on who may use routers", 1 },
	{ "topo_config_enabled", "keeping out what is not in a planned topology", 1 },
	{ "held_back_sw_file", "keeping listed switches out", 0 },
	{ "hm_ports_health_policy_file", "keeping listed ports out", 0 },
	{ 0 },
};

const struct lost_feature lost_features[] = {
	{ "adv_routing_engine", "adaptive routing", 0 },
	{ "ar_mode", "adaptive routing", 0 },
	{ "ar_sl_mask", "adaptive routing", 0 },
	{ "hbf_sl_mask", "hash-based forwarding", 0 },
	{ "shield_mode", "SHIELD, by which switches route round a failed link", 0 },
	{ "fast_recovery_enabled", "fast recovery", 2 },
	{ "event_plugin_name", "a plugin, such as armgr for adaptive routing", 0 },
	{ "plugin_name", "a plugin", 0 },
	{ "sharp_enabled", "SHARP", 2 },
	{ "mlnx_congestion_control", "NVIDIA's own congestion control", 2 },
	{ "rtr_aguid_enable", "alias GUIDs for routers", 1 },
	{ "enhanced_qos_policy_file", "rate limits by SL", 0 },
	{ "rch_policy_file", "routing chains", 0 },
	{ 0 },
};

const struct flag_alias flag_aliases[] = {
	{ "smkey", 'k', .key = "sm_key", .is_secret = true },
	{ "cc_key", 0, .key = "cc_key", .is_secret = true },
	{ "V", 'V', .key = "verbose", .value = "TRUE" },
	{ "debug", 'd', .key = "disable_multicast", .value = "TRUE", .choice = "3" },
	{ "debug", 'd', .key = "ignore_other_sm", .value = "TRUE", .choice = "0" },
	{ "debug", 'd', .key = "single_thread", .value = "TRUE", .choice = "1" },
	{ "debug", 'd', .key = "force_log_flush", .value = "TRUE", .choice = "2" },
	{ "debug", 'd', .key = "log_flags" }, /* any other number */
	{ "D", 'D', .key = "log_flags" },
	{ "connect_roots", 'z', .key = "connect_roots", .value = "TRUE" },
	{ "console", 'q', .key = "console" },
	{ "console-port", 'C', .key = "console_port" },
	{ "dimn_ports_file", 0, .key = "port_search_ordering_file" },
	{ "do_mesh_analysis", 0, .key = "do_mesh_analysis", .value = "TRUE" },
	{ "dump_files_dir", 0, .key = "dump_files_dir" },
	{ "erase_log_file", 'e', .key = "accum_log_file", .value = "FALSE" },
	{ "guid_routing_order_no_scatter", 0, .key = "guid_routing_order_no_scatter", .value = "TRUE" },
	{ "hop_weights_file", 'w', .key = "hop_weights_file" },
	{ "ids_guid_file", 'm', .key = "ids_guid_file" },
	{ "ignore_guids", 'i', .key = "port_prof_ignore_file" },
	{ "io_guid_file", 'G', .key = "io_guid_file" },
	{ "lash_start_vl", 0, .key = "lash_start_vl" },
	{ "lid_matrix_file", 'M', .key = "lid_matrix_dump_file" },
	{ "log_limit", 'L', .key = "log_max_size" },
	{ "log_prefix", 0, .key = "log_prefix" },
	{ "max_reverse_hops", 'H', .key = "max_reverse_hops" },
	{ "nue_max_num_vls", 0, .key = "nue_max_num_vls" },
	{ "port-shifting", 0, .key = "port_shifting", .value = "TRUE" },
	{ "port_search_ordering_file", 'O', .key = "port_search_ordering_file" },
	{ "sadb_file", 'S', .key = "sa_db_file" },
	{ "scatter-ports", 0, .key = "scatter_ports" },
	{ "stay_on_fatal", 'y', .key = "exit_on_fatal", .value = "FALSE" },
	{ "torus_config", 0, .key = "torus_config" },
	{ "ucast_cache", 'A', .key = "use_ucast_cache", .value = "TRUE" },
	{ 0 },
};
/* clang-format on */

bool foreign_key_next(struct foreign_key *key)
{
	size_t length;
	char *equals;

	if (!key->group || !*key->next) {
		key->group = key->group ? key->group + 1 : foreign_groups;
		key->next = key->group->keys;
	}
	if (!key->next)
		return false;
	length = strcspn(key->next, " ");
	memcpy(key->key, key->next, length);
	key->key[length] = '\0';
	key->next += length + (key->next[length] == ' ');
	equals = strchr(key->key, '=');
	key->initial = equals ? equals + 1 : NULL;
	if (equals)
		*equals = '\0';
	return true;
}

bool foreign_key_find(const char *name, struct foreign_key *key)
{
	*key = (struct foreign_key){ 0 };
	while (foreign_key_next(key))
		if (!strcasecmp(name, key->key))
			return true;
	return false;
}
