libsm_a_SOURCES += \
	sm/http/address.c sm/http/address.h \
	sm/http/listen.c sm/http/listen.h \
	sm/http/map.h sm/http/map_live.c sm/http/map_past.c \
	sm/http/metrics.c sm/http/metrics.h sm/http/metrics_daemon.c \
	sm/http/part.c \
	sm/http/server.c sm/http/server.h

# The map's files are served as they are written.
PAGE_FILES = \
	sm/http/page/api.js \
	sm/http/page/charts.js \
	sm/http/page/dom.js \
	sm/http/page/draw.js \
	sm/http/page/index.html \
	sm/http/page/layout.js \
	sm/http/page/levels.js \
	sm/http/page/main.js \
	sm/http/page/map.css \
	sm/http/page/model.js \
	sm/http/page/names.js \
	sm/http/page/panels.js \
	sm/http/page/search.js \
	sm/http/page/view.js
EXTRA_DIST += $(PAGE_FILES) sm/http/page/.eslintrc.json

nodist_libsm_a_SOURCES = sm/http/page_files.c
CLEANFILES += sm/http/page_files.c
sm/http/page_files.c: $(PAGE_FILES) scripts/embed sm/http/local.mk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && (cd $(srcdir) && scripts/embed $(PAGE_FILES)) >$@.new && mv $@.new $@

dist_pkgdata_DATA = etc/weft-alerts.yml
