/* Puts a whole configuration together: reads the files, and checks keys against each other. */
#include "sm/config/options.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabric/name_map.h"
#include "mad/keyring.h"
#include "routing/routing.h"
#include "sm/config/http_access.h"
#include "sm/config/http_address.h"
#include "sm/config/items.h"
#include "sm/config/partitions.h"
#include "sm/config/qos_policy.h"
#include "util/alloc.h"

#define OPENSM_CACHE_DIR "/var/cache/opensm"

/* What keys a port imply unless more is asked for. The lease lets a moved cable be found again. */
#define PER_PORT_PROTECTION 2
#define PER_PORT_LEASE	    60

/* Where distributions keep OpenSM's files. Generated files name them whether they exist or not. */
static const char *const stock_dirs[] = {
	"/etc/opensm",		 "/etc/rdma", "/etc/ofed",	    "/usr/etc/opensm",
	"/usr/local/etc/opensm", "/etc/weft", (SYSCONFDIR "/weft"),
};

/* The first of those: Debian's and RHEL's. */
#define OPENSM_DIRS 2

static struct place place_of(const struct sm_config *config, const char *key)
{
	const struct config_source *source = option_source(config, option_find(key));

	return source->flag_value ? (struct place){ 0 } : source->place;
}

static bool is_given(const struct sm_config *config, const struct option_row *row)
{
	return option_source(config, row)->flag_value || option_source(config, row)->place.line;
}

bool config_names(const struct sm_config *config, const char *key)
{
	return is_given(config, option_find(key));
}

/* The one of them that @path is directly in, or NULL. */
static const char *stock_dir_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	for (size_t i = 0; slash && i < ARRAY_SIZE(stock_dirs); i++)
		if (strlen(stock_dirs[i]) == (size_t)(slash - path) &&
		    !strncmp(path, stock_dirs[i], slash - path))
			return stock_dirs[i];
	return NULL;
}

/* A short opensm.conf leaves OpenSM to find these files, so a site that brings one expects that. */
static char *implied_path(const struct sm_config *config, const struct option_row *row)
{
	char *real = realpath(config->config_file, NULL), *path;
	const char *dir = stock_dir_of(config->config_file);

	if (!dir && real)
		dir = stock_dir_of(real);
	free(real);
	if (dir)
		return xasprintf("%s/%s", dir, row->stock_name);
	path = xasprintf("%s/%s", stock_dirs[0], row->stock_name);
	if (!access(path, F_OK))
		return path;
	free(path);
	return xasprintf("%s/%s", stock_dirs[1], row->stock_name);
}

static bool may_be_missing(const struct sm_config *config, const struct option_row *row,
			   const char *path)
{
	return row->stock_name && !option_source(config, row)->flag_value && stock_dir_of(path) &&
	       !strcmp(strrchr(path, '/') + 1, row->stock_name);
}

/* The file to read for @key; NULL if there is none, which may have been reported at @level. */
static const char *look_for(struct sm_config *config, const char *key, int level,
			    struct report *report)
{
	const struct option_row *row = option_find(key);
	const char *outcome = level == LOG_ERR ? "" : "; going on without it";
	char **path = option_member(config, row);
	struct stat st;

	if (row->stock_name && config->config_file && !is_given(config, row))
		*path = implied_path(config, row);
	if (!*path)
		return NULL;
	if (stat(*path, &st)) {
		int cause = errno;

		/* A link that leads nowhere is a file that has been lost. */
		if (cause != ENOENT || !may_be_missing(config, row, *path) || !lstat(*path, &st))
			report_add(report, level, place_of(config, key), "%s: cannot read %s: %s%s",
				   key, *path, strerror(cause), outcome);
		return NULL;
	}
	if (!S_ISREG(st.st_mode) || st.st_size)
		return *path;
	report_add(report, level, place_of(config, key), "%s: %s is empty%s", key, *path,
		   *outcome ? outcome : "; restore it, or do not name it");
	return NULL;
}

/* For a file without which hosts would gain or lose something. */
static const char *find_file(struct sm_config *config, const char *key, struct report *report)
{
	return look_for(config, key, LOG_ERR, report);
}

static void load_partitions(struct sm_config *config, struct report *report)
{
	const char *path = find_file(config, "partition_config_file", report);
	struct partitions *read =
		path ? partitions_read(path, config->own.allow_both_pkeys, report) : NULL;

	if (read) {
		partitions_free(config->own.partitions);
		config->own.partitions = read;
	}
	if (config->no_partition_enforcement)
		config->own.part_enforce = 0;
}

/*
 * With torus-2QoS, SLs from 8 on are a second class without any key that says so. Sites arbitrate
 * it as VLs 4 to 7 of a switch and VL 1 elsewhere. VL 5 stays apart with fewer VLs too.
 */
static void imply_second_class(struct sm_config *config)
{
	if (!config->own.qos || !config->routing_engine ||
	    !strcasestr(config->routing_engine, "torus-2QoS") ||
	    config->own.qos_tables[QOS_ANY].sl2vl.count)
		return;
	for (int target = QOS_ANY + 1; target < QOS_TARGETS; target++) {
		struct qos_mapping *mapping = &config->own.qos_tables[target].sl2vl;

		if (mapping->count)
			continue;
		mapping->count = QOS_SLS;
		memset(mapping->vls + QOS_SLS / 2, target == QOS_SWITCH_EXTERNAL ? 5 : 1,
		       QOS_SLS / 2);
	}
}

static void load_qos(struct sm_config *config, bool partitions_are_sound, struct report *report)
{
	const struct option_row *row = option_find("qos_policy_file");
	bool named =
		config->qos_policy_file && !may_be_missing(config, row, config->qos_policy_file);
	const char *path = config->own.qos || named ?
				   look_for(config, row->key,
					    config->own.qos ? LOG_ERR : LOG_WARNING, report) :
				   NULL;

	if (path)
		config->own.qos_policy = qos_policy_read(
			path, partitions_are_sound ? config->own.partitions : NULL, report);
	if (config->own.qos)
		return;
	if (named || qos_tables_are_set(config->own.qos_tables))
		report_warning(report, place_of(config, "qos"),
			       "the QoS settings have no effect without \"qos TRUE\" or -Q");
	qos_policy_free(config->own.qos_policy);
	config->own.qos_policy = NULL;
}

static void check_sm_sl(const struct sm_config *config, struct report *report)
{
	for (const struct qos_tables *tables = config->own.qos_tables;
	     config->own.qos && tables < config->own.qos_tables + QOS_TARGETS; tables++) {
		if (tables->sl2vl.vls[config->own.sm_sl] != QOS_DROP_VL)
			continue;
		for_each_option(row)
			if (option_member(config, row) == &tables->sl2vl)
				report_add(
					report, LOG_ERR, place_of(config, row->key),
					"%s discards SL %u, on which hosts reach the SA; give it another VL than 15, or change sm_sl",
					row->key, (unsigned)config->own.sm_sl);
	}
}

/* The policy may have QoS classes though these files have none, or the reverse. */
static void load_routing(struct sm_config *config, struct report *report)
{
	const char *engines = config->routing_engine;
	struct route_settings settings = {
		.engines = engines,
		.lfts_file = engines && strcasestr(engines, "file") ?
				     find_file(config, "lfts_file", report) :
				     NULL,
	};
	struct route_policy **policies = config->route_policies;
	struct error err;

	/* First the engine alone, so that an error in its name points at that key. */
	if (route_policy_check_engine(&settings, &err)) {
		report_add(report, LOG_ERR, place_of(config, "routing_engine"), "%s", err.text);
		return;
	}
	policies[0] = route_policy_create(&settings, &err);
	settings.has_qos_classes = true;
	if (policies[0])
		policies[1] = route_policy_may_use_vls(policies[0]) ?
				      route_policy_create(&settings, &err) :
				      route_policy_hold(policies[0]);
	if (!policies[1]) {
		report_add(report, LOG_ERR, (struct place){ 0 }, "%s", err.text);
		return;
	}
	config_read_guid_files(config, policies[0], report);
	if (policies[1] != policies[0]) {
		struct report repeated = { 0 };

		config_read_guid_files(config, policies[1], &repeated);
		report_clear(&repeated);
	}
	if (route_policy_warning(policies[config->own.has_qos_classes]))
		report_warning(report, place_of(config, "routing_engine"), "%s",
			       route_policy_warning(policies[1]));
}

/* Names are cosmetic, and no reason to leave a fabric unmanaged, unless partitions go by them. */
static void load_names(struct sm_config *config, struct report *report)
{
	int level = config->own.partitions->uses_names ? LOG_ERR : LOG_WARNING;
	const char *path = look_for(config, "node_name_map_name", level, report);
	struct report aside = { 0 };

	if (!path)
		return;
	config->own.names = name_map_read(path, level == LOG_ERR ? report : &aside);
	for (size_t i = 0; i < aside.count; i++)
		report_warning(report, (struct place){ 0 }, "%s%s", aside.lines[i].text,
			       aside.lines[i].level == LOG_ERR ? "; the map is not used" : "");
	report_clear(&aside);
}

/* Start lines are copied between systems, and Debian and RHEL keep OpenSM's files apart. */
static void locate_config_file(struct sm_config *config, struct report *report)
{
	char *given = config->config_file;
	struct stat st;

	if (given && (!stock_dir_of(given) || !lstat(given, &st) || errno != ENOENT))
		return;
	for (size_t i = 0; i < OPENSM_DIRS; i++) {
		char *path = xasprintf("%s/opensm.conf", stock_dirs[i]);
		bool exists = !access(path, F_OK);

		if (exists && !given)
			report_add(report, LOG_INFO, (struct place){ .file = path },
				   "this file is not read unless -F names it");
		if (exists && given && !strcmp(strrchr(given, '/'), "/opensm.conf")) {
			report_add(report, LOG_INFO, (struct place){ .file = given },
				   "there is no such file, so %s is read", path);
			config->config_file = path;
			free(given);
			return;
		}
		free(path);
	}
}

/* OpenSM may be rewriting its cache, so a file that nobody has named is no reason to stop. */
static void load_cache(struct sm_config *config, const char *key, const char *name,
		       void (*read)(struct sm_config *, const char *, struct report *),
		       struct report *report)
{
	const char *dir = getenv("OSM_CACHE_DIR"), *path = find_file(config, key, report);
	struct report aside = { 0 };
	char *implied;

	if (path)
		read(config, path, report);
	if (is_given(config, option_find(key)) ||
	    !(config->config_file || config->honor_guid2lid_file))
		return;
	implied = xasprintf("%s/%s", dir && *dir ? dir : OPENSM_CACHE_DIR, name);
	read(config, implied, &aside);
	report_clear(&aside);
	free(implied);
}

static void check_keys(struct sm_config *config, struct report *report)
{
	if (config->m_key_per_port && !config->m_key)
		report_add(report, LOG_ERR, place_of(config, "m_key_per_port"),
			   "m_key_per_port needs a secret to derive the keys from; set m_key");
	if (config->m_key_per_port && !config->m_key_protection_level)
		config->m_key_protection_level = PER_PORT_PROTECTION;
	if (config->m_key_per_port && !config->m_key_lease_period)
		config->m_key_lease_period = PER_PORT_LEASE;
	if (!config->m_key && config->m_key_protection_level)
		report_warning(report, place_of(config, "m_key_protection_level"),
			       "m_key_protection_level protects nothing while m_key is 0");
	if (config->m_key && !config->transaction_retries)
		report_add(
			report, LOG_ERR, place_of(config, "transaction_retries"),
			"with m_key, transaction_retries must be 1 or more: a retry is how a port's earlier key is tried");
	if (config->sm_key > KEYRING_DEFAULT_KEY &&
	    (!config->m_key || config->m_key_protection_level < 2))
		report_warning(
			report, place_of(config, "sm_key"),
			"any host can read sm_key, because OpenSM needs it in SMInfo replies; set m_key and m_key_protection_level 2");
	if (config->sa_enhanced_trust_model && config->sa_key <= KEYRING_DEFAULT_KEY)
		report_warning(
			report, place_of(config, "sa_enhanced_trust_model"),
			"the strict mode keeps nobody out while sa_key is the default; set a secret one");
}

static void require_key(const struct sm_config *config, bool is_lacking, const char *key,
			const char *needed, struct report *report)
{
	if (is_lacking)
		report_add(report, LOG_ERR, place_of(config, key), "%s needs %s", key, needed);
}

static void load_http(struct sm_config *config, struct report *report)
{
	struct http_files files = { find_file(config, "http_token_file", report),
				    find_file(config, "http_tls_cert_file", report),
				    find_file(config, "http_tls_key_file", report),
				    find_file(config, "http_tls_client_ca_file", report) };
	bool has_tls = config->http_tls_cert_file;
	struct error err;

	config->http_access = http_access_read(config, &files, report);
	require_key(config, files.key && !has_tls, "http_tls_key_file", "http_tls_cert_file",
		    report);
	require_key(config, files.client_ca && !has_tls, "http_tls_client_ca_file",
		    "http_tls_cert_file", report);
	require_key(config, config->http_require_login && !config->http_token_file,
		    "http_require_login", "http_token_file", report);
	if (files.tokens && !config->http_address)
		report_warning(report, place_of(config, "http_token_file"),
			       "the REST API is not served until http_address is set too");
	if (config->http_address &&
	    http_address_parse(config->http_address, &(struct http_address){ 0 }, &err))
		report_add(report, LOG_ERR, place_of(config, "http_address"), "http_address: %s",
			   err.text);
}

static void apply_flags_again(struct sm_config *config)
{
	struct error err;
	size_t at;

	/* config_file stays as it is, since places point into it. */
	for_each_option(row)
		if (option_source(config, row)->flag_value && !row->flag_only)
			option_set(config, row, row->key, option_source(config, row)->flag_value,
				   &at, &err);
}

static void load(struct sm_config *config, struct report *report)
{
	const char *path;
	size_t errors;

	locate_config_file(config, report);
	if (config->config_file)
		config_read_file(config, report);
	apply_flags_again(config);
	check_keys(config, report);
	load_http(config, report);
	errors = report->errors;
	load_partitions(config, report);
	load_qos(config, report->errors == errors, report);
	imply_second_class(config);
	check_sm_sl(config, report);
	load_names(config, report);
	subnet_settings_finish(&config->own, report);
	load_routing(config, report);
	path = look_for(config, "prefix_routes_file", LOG_WARNING, report);
	if (path)
		config_read_prefix_routes(config, path, report);
	load_cache(config, "guid2lid_file", "guid2lid", config_read_old_lids, report);
	if (config->m_key_lookup)
		load_cache(config, "guid2mkey_file", "guid2mkey", config_read_old_m_keys, report);
}

int config_load(struct sm_config *config, struct report *report)
{
	struct report own = { 0 }, *used = report ? report : &own;
	size_t errors = used->errors;
	int result;

	load(config, used);
	result = used->errors > errors ? -1 : 0;
	report_log(&own);
	report_clear(&own);
	return result;
}

void config_init_like(struct sm_config *fresh, const struct sm_config *old)
{
	struct error err;

	config_init(fresh);
	for_each_option(row)
		if (option_source(old, row)->flag_value)
			option_set_flag(fresh, row, row->key, option_source(old, row)->flag_value,
					&err);
}
