/* Every option that has an effect, declared once. */
#include "sm/config/options.h"

#include "mad/smp.h"

#define STRING(number)	 #number
#define EXPANDED(number) STRING(number)

#define ROW(name, member, kind) \
	.key = (name), .offset = offsetof(struct sm_config, member), .type = kind
#define KEY(member, kind)     ROW(#member, member, kind)
#define TEXT(member)	      KEY(member, OPTION_TEXT)
#define PATH(member)	      KEY(member, OPTION_FILE)
#define BOOL(member, first)   KEY(member, OPTION_BOOL), .initial = #first
#define SECRET(member, first) KEY(member, OPTION_SECRET), .initial = #first, .max = UINT64_MAX
#define NUMBER(member, first, least, most) \
	KEY(member, OPTION_NUMBER), .initial = EXPANDED(first), .min = (least), .max = (most)
#define FLAG(short_flag, long_flag, name) \
	.letter = (short_flag), .flag = (long_flag), .argument = (name)
/* A key that is part of this item of the subnet's policy. */
#define OWN(member, kind, name) ROW(#member, own.member, kind), .item = (name)
#define RESTART			.needs_restart = true

/* clang-format off */
#define QOS_ROWS(prefix, target, whose) \
	{ ROW(prefix "sl2vl", own.qos_tables[target].sl2vl, OPTION_SL2VL), .item = ITEM_QOS, \
	  .help = "the VL of each SL, such as 0,1,2,3, on " whose }, \
	{ ROW(prefix "vlarb_low", own.qos_tables[target].vlarb_low, OPTION_VLARB), .item = ITEM_QOS, \
	  .help = "low-priority arbitration, such as 0:64,1:128, on " whose }, \
	{ ROW(prefix "vlarb_high", own.qos_tables[target].vlarb_high, OPTION_VLARB), .item = ITEM_QOS, \
	  .help = "high-priority arbitration on " whose }, \
	{ ROW(prefix "high_limit", own.qos_tables[target].high_limit, OPTION_LIMIT), .item = ITEM_QOS, \
	  .initial = "-1", .max = 255, \
	  .help = "4 KiB units of high priority in a row, 255 for any number, on " whose }

static const char *const enforcements[] = { "off", "in", "out", "both", NULL };

const struct option_row option_table[] = {
	{ .section = "The daemon",
	  KEY(guid, OPTION_HEX), .max = UINT64_MAX, FLAG('g', "guid", "GUID"), RESTART,
	  .help = "the local port to use; by default the one used last, or else the first with link" },
	{ TEXT(device), FLAG(0, "device", "NAME"), RESTART,
	  .help = "the local device to use, such as mlx5_0" },
	{ KEY(port, OPTION_NUMBER), .max = NODE_MAX_PORTS, FLAG(0, "port", "N"), RESTART,
	  .help = "the port of that device" },
	{ TEXT(state_dir), FLAG(0, "state-dir", "DIR"), .flag_only = true,
	  .help = "where fabric.db, the keys and the sockets go (or $WEFT_STATE_DIR)" },
	{ TEXT(config_file), FLAG('F', "config", "FILE"), .flag_only = true,
	  .help = "read keys from FILE, one \"key value\" a line; flags override it" },
	{ TEXT(log_file), FLAG('f', "log_file", "FILE"), RESTART,
	  .help = "append the log to this file, or \"stdout\", instead of standard error" },
	{ PATH(node_name_map_name), FLAG(0, "node-name-map", "FILE"),
	  .help = "an ib-node-name-map file, whose names replace the nodes' own" },
	{ NUMBER(sweep_interval, 10, 0, 86400), FLAG('s', "sweep", "SECONDS"),
	  .help = "seconds between light sweeps; 0 relies on traps alone" },
	{ NUMBER(audit_period, 840, 0, 604800),
	  .help = "the most seconds in which all tables and port settings are read back; 0 never does" },
	{ NUMBER(transaction_timeout, SMP_DEFAULT_TIMEOUT_MS, 1, 60000), FLAG('t', "timeout", "MS"), RESTART,
	  .help = "milliseconds to wait for a reply before asking again" },
	{ NUMBER(transaction_retries, SMP_DEFAULT_RETRIES, 0, SMP_RETRIES_MAX), FLAG(0, "retries", "N"), RESTART,
	  .help = "how often to ask again" },
	{ NUMBER(max_wire_smps, SMP_DEFAULT_WINDOW, 0, UINT32_MAX), FLAG('n', "maxsmps", "N"), RESTART,
	  .help = "SMPs in flight; 0, or more than 64, means 64" },
	{ NUMBER(max_smps_per_device, SMP_DEFAULT_DEVICE_WINDOW, 1, SMP_WINDOW_MAX), RESTART,
	  .help = "SMPs in flight to one device" },
	{ BOOL(once, FALSE), FLAG('o', "once", NULL), .flag_only = true,
	  .help = "bring the fabric up and exit, with 1 if anything is left wrong" },
	{ BOOL(verbose, FALSE), FLAG('v', "verbose", NULL), .flag_only = true,
	  .help = "also log each trap, round of routing and pass over the counters" },
	{ BOOL(check_config, FALSE), FLAG(0, "check-config", NULL), .flag_only = true,
	  .help = "check the flags and files, and exit" },
	{ BOOL(help, FALSE), FLAG('h', "help", NULL), .flag_only = true,
	  .help = "print this and exit" },
	{ BOOL(version, FALSE), FLAG(0, "version", NULL), .flag_only = true,
	  .help = "print the version and exit" },

	{ .section = "Election",
	  NUMBER(sm_priority, 0, 0, 15), FLAG('p', "priority", "N"),
	  .help = "the highest priority becomes master" },
	{ NUMBER(sminfo_polling_timeout, 10000, 1, 3600000),
	  .help = "with polling_retry_number, the milliseconds that a silent master other than Weft is given" },
	{ NUMBER(polling_retry_number, 4, 0, 1000),
	  .help = "how often that time may pass again before a standby takes over" },
	{ KEY(allowed_sm_guids, OPTION_GUIDS),
	  .help = "the port GUIDs of the only other managers to deal with; 0 for none" },
	{ BOOL(sm_inactive, FALSE), FLAG('I', "inactive", NULL), RESTART,
	  .help = "take no part until another manager asks for it" },

	{ .section = "Addresses",
	  OWN(subnet_prefix, OPTION_HEX, ITEM_PREFIX), .initial = "0xfe80000000000000", .min = 1,
	  .max = UINT64_MAX, FLAG(0, "subnet_prefix", "HEX"),
	  .help = "the upper half of every GID" },
	{ OWN(lmc, OPTION_NUMBER, ITEM_LMC), .initial = "0", .max = LMC_MAX, FLAG('l', "lmc", "N"),
	  .help = "give each adapter port 2^N LIDs" },
	{ BOOL(reassign_lids, FALSE), FLAG('r', "reassign_lids", NULL), RESTART,
	  .help = "number all ports afresh, which interrupts traffic" },
	{ PATH(guid2lid_file), RESTART,
	  .help = "OpenSM's guid2lid, for ports that have no live LID and none in fabric.db" },
	{ BOOL(honor_guid2lid_file, FALSE), FLAG('x', "honor_guid2lid", NULL), RESTART,
	  .help = "prefer that file to fabric.db" },
	{ OWN(sm_sl, OPTION_NUMBER, ITEM_SM_SL), .initial = "0", .max = 15, FLAG(0, "sm_sl", "N"),
	  .help = "the SL on which ports reach the SA, unless routing needs another" },
	{ BOOL(no_clients_rereg, FALSE),
	  .help = "never tell hosts to register with the SA again" },

	{ .section = "Keys",
	  SECRET(m_key, 0),
	  .help = "the key without which a port takes no Set; 0 for none" },
	{ NUMBER(m_key_protection_level, 0, 0, 3),
	  .help = "without the key: 0 may read it, 1 may read all else, 2 and 3 nothing" },
	{ NUMBER(m_key_lease_period, 0, 0, UINT16_MAX),
	  .help = "seconds after a wrong key until a port drops its protection; 0 is never" },
	{ BOOL(m_key_per_port, FALSE),
	  .help = "give each port a key of its own, derived from m_key and key_mgr_seed; level 0 then means 2, and lease 0 means 60" },
	{ SECRET(key_mgr_seed, 0),
	  .help = "64 more bits of that secret" },
	{ PATH(guid2mkey_file),
	  .help = "OpenSM's guid2mkey, for ports that still hold its keys" },
	{ BOOL(m_key_lookup, TRUE),
	  .help = "try the keys in that file" },
	{ SECRET(sm_key, 1), RESTART,
	  .help = "the key by which subnet managers know each other" },
	{ SECRET(sa_key, 1),
	  .help = "the key that makes a request to the SA trusted" },

	{ .section = "Partitions",
	  PATH(partition_config_file), .stock_name = "partitions.conf", FLAG('P', "Pconfig", "FILE"),
	  .help = "the partitions and their members" },
	{ OWN(part_enforce, OPTION_CHOICE, ITEM_PARTITIONS), .words = enforcements, .initial = "both",
	  FLAG('Z', "part_enforce", "HOW"),
	  .help = "which packets the switch port in front of a host checks: both, in, out or off" },
	{ BOOL(no_partition_enforcement, FALSE), FLAG('N', "no_part_enforce", NULL),
	  .help = "the same as part_enforce off" },
	{ OWN(allow_both_pkeys, OPTION_BOOL, ITEM_PARTITIONS), .initial = "FALSE",
	  FLAG('W', "allow_both_pkeys", NULL),
	  .help = "let a port be a full and a limited member of one partition" },

	{ .section = "Quality of service",
	  OWN(qos, OPTION_BOOL, ITEM_QOS), .initial = "FALSE", FLAG('Q', "qos", NULL),
	  .help = "set up VLs and arbitration, apply the policy, and let routing use several VLs" },
	{ PATH(qos_policy_file), .stock_name = "qos-policy.conf", FLAG('Y', "qos_policy_file", "FILE"),
	  .help = "the rules that give paths their SL and limits" },
	QOS_ROWS("qos_", QOS_ANY, "any port"),
	QOS_ROWS("qos_ca_", QOS_CA, "adapters"),
	QOS_ROWS("qos_swe_", QOS_SWITCH_EXTERNAL, "external switch ports"),
	QOS_ROWS("qos_sw0_", QOS_SWITCH_PORT0, "a switch's enhanced port 0"),
	QOS_ROWS("qos_rtr_", QOS_ROUTER, "routers"),

	{ .section = "Links",
	  NUMBER(max_op_vls, 5, 1, 5),
	  .help = "the most VLs on a link that comes up: 1 to 5 for 1, 2, 4, 8 or 15" },
	{ NUMBER(force_link_width, 0, 0, 255),
	  .help = "widths to enable, the sum of 1 (1x), 2 (4x), 4 (8x), 8 (12x), 16 (2x); 255 all; 0 as they are" },
	{ NUMBER(force_link_speed, 0, 0, 15),
	  .help = "speeds to enable, the sum of 1 (SDR), 2 (DDR), 4 (QDR); 15 all; 0 as they are" },
	{ NUMBER(force_link_speed_ext, 0, 0, 31),
	  .help = "the sum of 1 (FDR), 2 (EDR), 4 (HDR), 8 (NDR); 30 none; 31 all; 0 as they are" },
	{ NUMBER(force_link_speed_ext2, 0, 0, 7),
	  .help = "the bits of LinkSpeedExt2Enabled, for XDR; 7 all; 0 as they are" },
	{ NUMBER(fdr10, 0, 0, 255),
	  .help = "1 enables FDR10 on switch ports that run at QDR, 2 disables it; 0 or 255 as it is" },
	{ NUMBER(subnet_timeout, 18, 0, 31),
	  .help = "the longest trip across the subnet, 4.096 us * 2^N" },
	{ NUMBER(packet_life_time, 18, 1, 31),
	  .help = "a packet's life in a switch, 4.096 us * 2^N; above 19 unlimited" },
	{ NUMBER(head_of_queue_lifetime, 18, 1, 31),
	  .help = "a packet's life at the head of a queue towards a switch, in the same unit" },
	{ NUMBER(leaf_head_of_queue_lifetime, 16, 1, 31),
	  .help = "the same towards an adapter or router" },
	{ NUMBER(vl_stall_count, 7, 1, 7),
	  .help = "packets that expire in a row before a VL towards a switch stalls" },
	{ NUMBER(leaf_vl_stall_count, 7, 1, 7),
	  .help = "the same towards an adapter or router" },
	{ NUMBER(local_phy_errors_threshold, 8, 0, 15),
	  .help = "physical errors before a port retrains" },
	{ NUMBER(overrun_errors_threshold, 8, 0, 15),
	  .help = "buffer overruns before a port retrains" },

	{ .section = "Routing",
	  TEXT(routing_engine), FLAG('R', "routing_engine", "NAME"),
	  .help = "auto (the default), layered, minhop, file, or one of OpenSM's names" },
	{ PATH(lfts_file), FLAG('U', "lfts_file", "FILE"),
	  .help = "the tables for the engine called file" },
	{ PATH(root_guid_file), FLAG('a', "root_guid_file", "FILE"),
	  .help = "the switches at the top of the tree" },
	{ PATH(cn_guid_file), FLAG('u', "cn_guid_file", "FILE"),
	  .help = "the ports of compute nodes" },
	{ PATH(guid_routing_order_file), FLAG('X', "guid_routing_order_file", "FILE"),
	  .help = "the order in which ports are routed" },
	{ BOOL(quarantine, TRUE),
	  .help = "keep routes off a link that flaps, until it has been quiet" },
	{ BOOL(quarantine_on_errors, FALSE),
	  .help = "also off one that passes an error threshold" },

	{ .section = "Subnet administration",
	  PATH(prefix_routes_file), .stock_name = "prefix-routes.conf", FLAG(0, "prefix_routes_file", "FILE"),
	  .help = "the router for each foreign subnet prefix" },
	{ NUMBER(sm_assigned_guid, 0, 0, 255),
	  .help = "the byte that sets this subnet's assigned alias GUIDs apart" },
	{ BOOL(use_original_extended_sa_rates_only, FALSE),
	  .help = "give paths and new groups no rate that was defined after EDR, for old hosts" },
	{ NUMBER(max_rate_enum, 63, 2, 255),
	  .help = "the highest rate code of paths and new groups, such as 16 for 100 Gb/s" },
	{ BOOL(disable_multicast, FALSE),
	  .help = "refuse joins, and forward no multicast" },
	{ BOOL(consolidate_ipv6_snm_req, FALSE), FLAG(0, "consolidate_ipv6_snm_req", NULL),
	  .help = "give all IPv6 solicited-node groups of a partition one MLID" },
	{ BOOL(use_mfttop, TRUE),
	  .help = "set MulticastFDBTop on switches that have it" },
	{ BOOL(mcgroup_join_validation, TRUE),
	  .help = "refuse a join whose parameters are not the group's" },
	{ BOOL(ipoib_mcgroup_creation_validation, TRUE),
	  .help = "refuse an IPoIB group whose parameters are not the broadcast group's" },
	{ BOOL(sa_enhanced_trust_model, FALSE),
	  .help = "the strict mode: without sa_key, hosts may ask only for what they need to talk" },
	{ BOOL(sa_etm_allow_untrusted_proxy_requests, FALSE),
	  .help = "in that mode, let a host act for another port" },
	{ BOOL(sa_etm_allow_untrusted_guidinfo_rec, FALSE),
	  .help = "in that mode, let a host set and delete its alias GUIDs" },
	{ BOOL(sa_etm_allow_guidinfo_rec_by_vf, FALSE),
	  .help = "in that mode, let a virtual function do so too" },
	{ BOOL(sa_check_sgid_spoofing, TRUE),
	  .help = "drop a request whose source GID is not that of its source LID" },
	{ NUMBER(sa_etm_max_num_mcgs, 1024, 0, UINT32_MAX),
	  .help = "the groups that one port may join; 0 for any number" },
	{ NUMBER(sa_etm_max_num_srvcs, 256, 0, UINT32_MAX),
	  .help = "the services that one port may register; 0 for any number" },
	{ NUMBER(sa_etm_max_num_event_subs, 64, 0, UINT32_MAX),
	  .help = "the subscriptions that one port may hold; 0 for any number" },

	{ .section = "Monitoring",
	  BOOL(perfmgr, TRUE), FLAG(0, "perfmgr", NULL),
	  .help = "read every port's counters" },
	{ NUMBER(perfmgr_sweep_time_s, 0, 0, 86400), FLAG(0, "perfmgr_sweep_time_s", "SECONDS"),
	  .help = "seconds between two readings; 0 is 30 to 180, by the size of the fabric" },
	{ NUMBER(perfmgr_max_outstanding_queries, 500, 1, UINT32_MAX),
	  .help = "counter requests in flight; more than 8 means 8" },
	{ BOOL(perfmgr_ignore_cas, FALSE),
	  .help = "leave out the counters of adapters" },
	{ BOOL(perfmgr_log_errors, TRUE),
	  .help = "raise an event when a port passes an error threshold" },
	{ NUMBER(perfmgr_error_threshold, 10, 0, UINT32_MAX),
	  .help = "that threshold, in link errors an hour; 0 for none" },
	{ NUMBER(perfmgr_symbol_error_threshold, 120, 0, UINT32_MAX),
	  .help = "the same for symbol errors" },
	{ NUMBER(perfmgr_discard_threshold, 1000, 0, UINT32_MAX),
	  .help = "the same for discarded packets" },
	{ BOOL(perfmgr_xmit_wait_log, FALSE),
	  .help = "raise an event when a port is congested" },
	{ NUMBER(perfmgr_xmit_wait_threshold, 65535, 0, UINT32_MAX),
	  .help = "the growth of PortXmitWait between two readings that counts as that" },
	{ TEXT(http_address), FLAG(0, "http-address", "ADDRESS"), RESTART,
	  .help = "serve /metrics and the map at this port, on loopback, or at this address:port" },
	{ TEXT(http_allowed_hosts),
	  .help = "further names by which browsers may ask for it, with commas between them" },
};
/* clang-format on */

const size_t option_count = ARRAY_SIZE(option_table);
