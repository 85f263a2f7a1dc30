# The daemon is a library and a main(), so that tests can link the daemon's own objects.
noinst_LIBRARIES += libsm.a
libsm_a_SOURCES = \
	sm/api/api.c sm/api/api.h \
	sm/api/control.c sm/api/control.h \
	sm/api/http/connections.c \
	sm/api/http/gate.c sm/api/http/gate.h \
	sm/api/http/http.c sm/api/http/http.h \
	sm/api/http/listen.c sm/api/http/listen.h \
	sm/api/http/map.h \
	sm/api/http/map_live.c \
	sm/api/http/map_past.c \
	sm/api/http/metrics.c sm/api/http/metrics.h \
	sm/api/http/metrics_daemon.c \
	sm/api/http/metrics_findings.c \
	sm/api/http/private.h \
	sm/api/http/rest.c sm/api/http/rest.h \
	sm/api/http/rest_jobs.c \
	sm/api/http/rest_listings.c \
	sm/api/http/rest_openstack.c \
	sm/api/http/rest_pkeys.c \
	sm/api/http/server.c sm/api/http/server.h \
	sm/api/inspect.c sm/api/inspect.h \
	sm/audit/audit.c sm/audit/audit.h \
	sm/audit/items.c sm/audit/items.h \
	sm/config/config.h \
	sm/config/congestion.c sm/config/congestion.h \
	sm/config/file.c \
	sm/config/flags.c \
	sm/config/foreign.c \
	sm/config/guid_files.c \
	sm/config/http_access.c sm/config/http_access.h \
	sm/config/http_address.c sm/config/http_address.h \
	sm/config/items.c sm/config/items.h \
	sm/config/lists.c \
	sm/config/load.c \
	sm/config/options.c sm/config/options.h \
	sm/config/partition_match.c \
	sm/config/partition_rules.h \
	sm/config/partitions.c sm/config/partitions.h \
	sm/config/partitions_edit.h \
	sm/config/partitions_merge.c \
	sm/config/partitions_read.c \
	sm/config/partitions_write.c \
	sm/config/qos_lists.c \
	sm/config/qos_policy.c sm/config/qos_policy.h \
	sm/config/qos_policy_read.c \
	sm/config/qos_rules.h \
	sm/config/qos_tables.c sm/config/qos_tables.h \
	sm/config/table.c \
	sm/config/template.c \
	sm/config/tenants.c sm/config/tenants.h \
	sm/config/words.c sm/config/words.h \
	sm/congestion/attributes.c sm/congestion/attributes.h \
	sm/congestion/congestion.c sm/congestion/congestion.h \
	sm/core/changes.h \
	sm/core/core.c sm/core/core.h \
	sm/core/journal.c \
	sm/core/section.h \
	sm/core/stored_flag.c sm/core/stored_flag.h \
	sm/core/subsystem.h \
	sm/daemon/history.c \
	sm/daemon/manager.c sm/daemon/manager.h \
	sm/daemon/members.c sm/daemon/members.h \
	sm/daemon/membership/changes.c \
	sm/daemon/membership/check.c \
	sm/daemon/membership/entries.h \
	sm/daemon/membership/roster.c sm/daemon/membership/roster.h \
	sm/daemon/private.h \
	sm/daemon/proposal.c sm/daemon/proposal.h \
	sm/daemon/reload.c sm/daemon/reload.h \
	sm/daemon/reload_commands.c \
	sm/daemon/reload_report.c \
	sm/daemon/round.c \
	sm/daemon/tasks.c sm/daemon/tasks.h \
	sm/ha/election.c sm/ha/election.h \
	sm/ha/ha.h \
	sm/ha/handover.c \
	sm/ha/peers.c sm/ha/peers.h \
	sm/ha/replication/difference.c sm/ha/replication/difference.h \
	sm/ha/replication/event_log.c sm/ha/replication/event_log.h \
	sm/ha/replication/exchange.c sm/ha/replication/exchange.h \
	sm/ha/replication/known.c sm/ha/replication/known.h \
	sm/ha/replication/fetch.c \
	sm/ha/replication/private.h \
	sm/ha/replication/protocol.h \
	sm/ha/replication/query.c \
	sm/ha/replication/replica.c sm/ha/replication/replica.h \
	sm/ha/replication/serve.c \
	sm/ha/replication/snapshot.c sm/ha/replication/snapshot.h \
	sm/ha/report.c \
	sm/ha/role.c sm/ha/role.h \
	sm/ha/settings.c \
	sm/ha/stall.c \
	sm/ha/takeover/announcement.c sm/ha/takeover/announcement.h \
	sm/ha/takeover/compare.c sm/ha/takeover/compare.h \
	sm/ha/takeover/compare_partitions.c \
	sm/ha/takeover/compare_qos.c \
	sm/ha/takeover/comparison.c \
	sm/ha/takeover/inheritance.c sm/ha/takeover/inheritance.h \
	sm/ha/takeover/missed.c sm/ha/takeover/missed.h \
	sm/ha/takeover/preview.c sm/ha/takeover/preview.h \
	sm/ha/takeover/recorder.c sm/ha/takeover/recorder.h \
	sm/ha/takeover/sampler.c \
	sm/ha/takeover/survey.c sm/ha/takeover/survey.h \
	sm/ha/takeover/takeover.c sm/ha/takeover/takeover.h \
	sm/health/checkup.c sm/health/checkup.h \
	sm/health/excerpt.c \
	sm/health/health.c sm/health/health.h \
	sm/health/losses.c \
	sm/health/mirror.c \
	sm/health/readback.c sm/health/readback.h \
	sm/health/relay.c \
	sm/health/wiring.c \
	sm/multicast/mft.c sm/multicast/mft.h \
	sm/multicast/mft_private.h \
	sm/multicast/mft_safety.c \
	sm/multicast/multicast.c sm/multicast/multicast.h \
	sm/multicast/tree.c sm/multicast/tree.h \
	sm/perf/alarms.c \
	sm/perf/ledger.c \
	sm/perf/pass.c \
	sm/perf/perf.c sm/perf/perf.h \
	sm/perf/private.h \
	sm/perf/rises.c \
	sm/perf/top.c \
	sm/policy/archive.c sm/policy/archive.h \
	sm/policy/draft.h \
	sm/policy/keeper.c sm/policy/keeper.h \
	sm/policy/merge.c \
	sm/policy/merge_tenants.c \
	sm/policy/policy.c sm/policy/policy.h \
	sm/policy/tenant_draft.c sm/policy/tenant_draft.h \
	sm/policy/tenant_edit.c sm/policy/tenant_edit.h \
	sm/policy/tenant_networks.c \
	sm/policy/tenant_request.c \
	sm/ports/access.c \
	sm/ports/intent.c sm/ports/intent.h \
	sm/ports/member_state.c \
	sm/ports/pkey_layout.c sm/ports/pkey_layout.h \
	sm/ports/pkey_table.c \
	sm/ports/pkeys.c sm/ports/pkeys.h \
	sm/ports/ports.c sm/ports/ports.h \
	sm/ports/presumed.c \
	sm/ports/private.h \
	sm/ports/subsystem.c \
	sm/ports/uneven.c \
	sm/ports/uneven.h \
	sm/ports/vport.c \
	sm/ports/vport_keys.c \
	sm/ports/vport_probe.c \
	sm/ports/vls.c sm/ports/vls.h \
	sm/ports/wanted.c \
	sm/sa/aliases.c sm/sa/aliases.h \
	sm/sa/askers.c \
	sm/sa/directory.c \
	sm/sa/fabric_records.c \
	sm/sa/groups.c sm/sa/groups.h \
	sm/sa/inherited.c \
	sm/sa/joins.c \
	sm/sa/match.c sm/sa/match.h \
	sm/sa/path_records.c \
	sm/sa/paths.c sm/sa/paths.h \
	sm/sa/private.h \
	sm/sa/query.c sm/sa/query.h \
	sm/sa/refusals.c sm/sa/refusals.h \
	sm/sa/reports.c sm/sa/reports.h \
	sm/sa/reregistration.c sm/sa/reregistration.h \
	sm/sa/route_map.c sm/sa/route_map.h \
	sm/sa/rows.c sm/sa/rows.h \
	sm/sa/sa.c sm/sa/sa.h \
	sm/sa/server.c \
	sm/sa/services.c sm/sa/services.h \
	sm/sa/slots.h \
	sm/sa/state.c \
	sm/sa/subscriptions.c sm/sa/subscriptions.h \
	sm/sa/table_records.c \
	sm/subnet/census.c sm/subnet/census.h \
	sm/subnet/convergence.c sm/subnet/convergence.h \
	sm/subnet/keys.c sm/subnet/keys.h \
	sm/subnet/lid_records.c \
	sm/subnet/lids.c sm/subnet/lids.h \
	sm/subnet/manage.c \
	sm/subnet/observe.c \
	sm/subnet/private.h \
	sm/subnet/problem_list.c sm/subnet/problem_list.h \
	sm/subnet/problems.c \
	sm/subnet/resets.c sm/subnet/resets.h \
	sm/subnet/subnet.c sm/subnet/subnet.h \
	sm/subnet/touched.c sm/subnet/touched.h \
	sm/subnet/traps.c \
	sm/subnet/vport_reports.c \
	sm/subnet/vport_scan.c \
	sm/subnet/vports.c sm/subnet/vports.h \
	sm/subnet/vports_private.h \
	sm/subnet/watch.c \
	sm/subnet/writer.c sm/subnet/writer.h \
	sm/tenants/commands.c \
	sm/tenants/tenants.c sm/tenants/tenants.h

include sm/unicast/local.mk

# What libsm.a needs beyond WEFT_LIBS.
SM_LIBS = $(HTTP_LIBS) $(GNUTLS_LIBS)

sbin_PROGRAMS += weftd
weftd_SOURCES = \
	sm/daemon/detach.c sm/daemon/detach.h \
	sm/daemon/main.c \
	sm/daemon/own_port.c sm/daemon/own_port.h \
	sm/daemon/service.c sm/daemon/service.h
weftd_LDADD = libsm.a $(WEFT_LIBS) $(SYSTEMD_LIBS) $(SM_LIBS)

# The map's files are served as they are written.
PAGE_FILES = \
	sm/api/http/page/api.js \
	sm/api/http/page/charts.js \
	sm/api/http/page/dom.js \
	sm/api/http/page/draw.js \
	sm/api/http/page/findings.js \
	sm/api/http/page/index.html \
	sm/api/http/page/layout.js \
	sm/api/http/page/levels.js \
	sm/api/http/page/main.js \
	sm/api/http/page/map.css \
	sm/api/http/page/model.js \
	sm/api/http/page/names.js \
	sm/api/http/page/panels.js \
	sm/api/http/page/search.js \
	sm/api/http/page/view.js
EXTRA_DIST += $(PAGE_FILES) sm/api/http/page/.eslintrc.json

nodist_libsm_a_SOURCES = sm/api/http/page_files.c
CLEANFILES += sm/api/http/page_files.c
sm/api/http/page_files.c: $(PAGE_FILES) scripts/embed sm/local.mk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && (cd $(srcdir) && scripts/embed $(PAGE_FILES)) >$@.new && mv $@.new $@

dist_pkgdata_DATA = etc/weft-alerts.yml etc/weft-dashboard.json
dist_pkgdata_SCRIPTS = etc/weft-slurm-drain
