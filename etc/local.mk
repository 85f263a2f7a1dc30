# The units come from one template. weftd@ takes a port GUID, which survives a change of slot.
UNIT_PATHS = -e 's|@bindir[@]|$(bindir)|g; s|@sbindir[@]|$(sbindir)|g' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|g; s|@localstatedir[@]|$(localstatedir)|g'

etc/weftd.service: etc/weftd.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && sed $(UNIT_PATHS) -e 's|@ON_PORT[@]||; s|@PORT_FLAG[@]||' \
		-e 's|@NAME[@]|weftd|; s|@STATE[@]|weft|' $(srcdir)/etc/weftd.service.in >$@

etc/weftd@.service: etc/weftd.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && sed $(UNIT_PATHS) -e 's|@ON_PORT[@]| on the port with GUID %i|' \
		-e 's|@PORT_FLAG[@]| -g %i|; s|@NAME[@]|%i|; s|@STATE[@]|weft/%i|' \
		$(srcdir)/etc/weftd.service.in >$@

etc/weft-observer.service: etc/weftd.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && sed $(UNIT_PATHS) -e 's|@PORT_FLAG[@]| --observe|' \
		-e 's|subnet manager@ON_PORT[@]|observer, which writes nothing to the fabric|' \
		-e 's|@NAME[@]|observer|; s|@STATE[@]|weft/observer|' \
		-e '/^Before=/d; /^OOMScoreAdjust=/d; s| Mounts over the fabric need$$||; /^# a manager from/d' \
		$(srcdir)/etc/weftd.service.in >$@

etc/sysusers/weft.conf: etc/weft.sysusers
	$(AM_V_GEN)$(MKDIR_P) etc/sysusers && cp $(srcdir)/etc/weft.sysusers $@

COMPLETIONS = etc/completions/weft etc/completions/weftd etc/completions/weft-sim
$(COMPLETIONS): etc/completion.bash
	$(AM_V_GEN)$(MKDIR_P) etc/completions && cp $(srcdir)/etc/completion.bash $@

unitdir = $(systemlibdir)/systemd/system
udevdir = $(systemlibdir)/udev/rules.d
sysusersdir = $(prefix)/lib/sysusers.d
completiondir = $(datadir)/bash-completion/completions
if SYSTEMD
unit_DATA = etc/weftd.service etc/weftd@.service etc/weft-observer.service
endif
slurmdir = $(pkgdatadir)
dist_slurm_SCRIPTS = etc/weft-slurm-prolog etc/weft-slurm-epilog
dist_udev_DATA = etc/90-weft.rules
sysusers_DATA = etc/sysusers/weft.conf
completion_DATA = $(COMPLETIONS)

# A site's own weft.conf is never replaced or removed.
SITE_CONF = $(DESTDIR)$(sysconfdir)/weft/weft.conf
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)/weft'
	test -e '$(SITE_CONF)' || $(INSTALL_DATA) $(srcdir)/etc/weft.conf '$(SITE_CONF)'

uninstall-local:
	if cmp -s $(srcdir)/etc/weft.conf '$(SITE_CONF)'; then rm '$(SITE_CONF)'; fi

EXTRA_DIST += etc/weft.conf etc/weftd.service.in etc/weft.sysusers etc/completion.bash
CLEANFILES += etc/weftd.service etc/weftd@.service etc/weft-observer.service etc/sysusers/weft.conf $(COMPLETIONS)
