libdiag_a_SOURCES += \
	diag/source.c diag/source.h \
	diag/classic/cache.c diag/classic/cache.h \
	diag/classic/census.c diag/classic/census.h \
	diag/classic/changes.c diag/classic/changes.h \
	diag/classic/classic.c diag/classic/classic.h \
	diag/classic/commands.c \
	diag/classic/counters.c diag/classic/counters.h \
	diag/classic/describe.c diag/classic/describe.h \
	diag/classic/fields.c diag/classic/fields.h \
	diag/classic/ibaddr.c \
	diag/classic/ibccquery.c \
	diag/classic/iblinkinfo.c \
	diag/classic/ibping.c \
	diag/classic/ibportstate.c \
	diag/classic/ibqueryerrors.c \
	diag/classic/ibroute.c \
	diag/classic/ibstat.c \
	diag/classic/ibstatus.c \
	diag/classic/ibtracert.c \
	diag/classic/mft.c diag/classic/mft.h \
	diag/classic/perfquery.c \
	diag/classic/port_view.c diag/classic/port_view.h \
	diag/classic/sa_filter.c diag/classic/sa_filter.h \
	diag/classic/sa_forms.c diag/classic/sa_forms.h \
	diag/classic/saquery.c diag/classic/saquery.h \
	diag/classic/saquery_reports.c \
	diag/classic/scope.c diag/classic/scope.h \
	diag/classic/settings.c diag/classic/settings.h \
	diag/classic/sminfo.c \
	diag/classic/smpquery.c diag/classic/smpquery.h \
	diag/classic/smpquery_tables.c \
	diag/classic/survey.c diag/classic/survey.h \
	diag/classic/sysfs.c diag/classic/sysfs.h \
	diag/classic/target.c diag/classic/target.h \
	diag/classic/thresholds.c diag/classic/thresholds.h \
	diag/classic/topology.c \
	diag/classic/topology_text.c diag/classic/topology_text.h

# Links under the classic names, in a folder of their own so that infiniband-diags can stay.
classicdir = $(pkglibexecdir)/classic
CLASSIC_NAMES = ibnetdiscover ibhosts ibswitches ibrouters ibnodes iblinkinfo ibstat ibstatus \
	sminfo perfquery ibqueryerrors ibping ibtracert ibroute dump_fts ibportstate ibaddr smpquery \
	saquery ibccquery

install-exec-hook: install-classic-links
uninstall-hook: uninstall-classic-links

install-classic-links:
	$(MKDIR_P) '$(DESTDIR)$(classicdir)'
	for name in $(CLASSIC_NAMES); do \
		ln -sfr '$(DESTDIR)$(bindir)/weft' '$(DESTDIR)$(classicdir)'/$$name || exit; \
	done

uninstall-classic-links:
	for name in $(CLASSIC_NAMES); do rm -f '$(DESTDIR)$(classicdir)'/$$name; done

.PHONY: install-classic-links uninstall-classic-links
