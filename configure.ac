AC_PREREQ([2.69])
AC_INIT([Weft], [0.1.0], [], [weft])
AC_CONFIG_SRCDIR([util/loop.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

dnl Under any prefix, weft must find the state folder that systemd makes for the units.
AS_IF([test "$localstatedir" = '${prefix}/var'], [localstatedir=/var])

dnl No AC_SYS_LARGEFILE: it turns open() into open64(), which ibsim does not intercept.
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S

m4_ifndef([PKG_PROG_PKG_CONFIG],
	  [m4_fatal([pkg-config is missing: install the Debian package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [WEFT_MISSING([pkg-config])])

WEFT_LIBRARY([UMAD], [libibumad], [libibumad-dev])
WEFT_LIBRARY([IBMAD], [libibmad], [libibmad-dev])
WEFT_LIBRARY([EVENT], [libevent_core >= 2.1 libevent_extra], [libevent-dev])
WEFT_LIBRARY([HTTP], [libmicrohttpd >= 0.9.71], [libmicrohttpd-dev])
WEFT_LIBRARY([GNUTLS], [gnutls], [libgnutls28-dev])
WEFT_LIBRARY([SQLITE], [sqlite3 >= 3.33], [libsqlite3-dev])
WEFT_LIBRARY([JANSSON], [jansson >= 2.11], [libjansson-dev])
WEFT_LIBRARY([NETTLE], [nettle], [nettle-dev])
WEFT_LIBRARY([ICU], [icu-uc], [libicu-dev])
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])], [WEFT_MISSING([libcsv-dev])])
WEFT_IB_TYPES
WEFT_REPORT_MISSING

PKG_CHECK_MODULES([SYSTEMD], [libsystemd],
	[AC_DEFINE([HAVE_SYSTEMD], [1], [Define if sd_notify() is there.])], [
	AC_MSG_WARN([weftd.service needs the Debian package libsystemd-dev])])
AM_CONDITIONAL([SYSTEMD], [test -n "$SYSTEMD_LIBS"])
AC_ARG_WITH([systemlibdir], [AS_HELP_STRING([--with-systemlibdir=DIR],
	[the parent of systemd/system and udev/rules.d @<:@PREFIX/lib@:>@])],
	[], [with_systemlibdir='${prefix}/lib'])
AC_SUBST([systemlibdir], [$with_systemlibdir])

PKG_CHECK_MODULES([CHECK], [check >= 0.15], [], [
	AC_MSG_NOTICE([make check needs the Debian package check])])

WEFT_CFLAGS="-std=c11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes"
WEFT_CFLAGS="$WEFT_CFLAGS -Wmissing-prototypes -Wwrite-strings -Wno-unused-parameter"

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WEFT_CFLAGS="$WEFT_CFLAGS -Werror"])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=thread@:>@],
	[build with ASan and UBSan, or with TSan, and leave out most shell tests])])
AC_ARG_ENABLE([fuzzers], [AS_HELP_STRING([--enable-fuzzers],
	[build with ASan, UBSan and libFuzzer, which needs CC=clang])])
AS_IF([test "$enable_fuzzers" = yes], [enable_sanitizers=yes])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AS_IF([test "$enable_fuzzers" = yes],
      [SANITIZER_CFLAGS="$SANITIZER_CFLAGS -fsanitize=fuzzer-no-link"])
AS_IF([test "$enable_sanitizers" = thread], [SANITIZER_CFLAGS=-fsanitize=thread])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])
AM_CONDITIONAL([SANITIZERS], [test -n "$SANITIZER_CFLAGS"])

AC_SUBST([WEFT_CFLAGS])
AC_SUBST([SANITIZER_CFLAGS])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
