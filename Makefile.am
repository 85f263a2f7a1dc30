# One non-recursive build. Each folder lists its own files in local.mk.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir) -DLOCALSTATEDIR='"$(localstatedir)"' \
	-DSYSCONFDIR='"$(sysconfdir)"' \
	$(UMAD_CFLAGS) $(IB_TYPES_CFLAGS) $(EVENT_CFLAGS) $(SQLITE_CFLAGS) $(JANSSON_CFLAGS) \
	$(NETTLE_CFLAGS) $(HTTP_CFLAGS) $(GNUTLS_CFLAGS) $(ICU_CFLAGS) $(SYSTEMD_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = $(WEFT_CFLAGS) $(SANITIZER_CFLAGS)
ARFLAGS = cr

bin_PROGRAMS =
sbin_PROGRAMS =
check_PROGRAMS =
check_LIBRARIES =
EXTRA_PROGRAMS =
BUILT_SOURCES =
dist_man_MANS =
noinst_LIBRARIES = libweft.a
TESTS =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy LICENSE debian rpm scripts
dist_doc_DATA = CHANGELOG.md README.md

# libweft.a is what the three programs share: util, fabric, mad, routing and db.
libweft_a_SOURCES =
WEFT_LIBS = libweft.a $(UMAD_LIBS) $(EVENT_LIBS) $(SQLITE_LIBS) $(JANSSON_LIBS) \
	$(NETTLE_LIBS) $(ICU_LIBS) -lm

include util/local.mk
include fabric/local.mk
include mad/local.mk
include routing/local.mk
include db/local.mk
include sm/local.mk
include diag/local.mk
include sim/local.mk
include etc/local.mk
include man/local.mk
include docs/local.mk
include tests/local.mk
include bench/local.mk

# What clang-tidy needs to parse the sources.
print-lint-flags:
	@echo $(DEFS) -I$(abs_builddir) $(AM_CPPFLAGS) -std=c11

.PHONY: print-lint-flags
