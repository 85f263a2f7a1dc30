dnl Dependency checks that gather what is missing and name its Debian packages in one message.

dnl WEFT_MISSING(PACKAGE)
AC_DEFUN([WEFT_MISSING], [weft_missing="$weft_missing $1"])

dnl WEFT_LIBRARY(VARIABLE-PREFIX, PKG-CONFIG-MODULE, PACKAGE)
AC_DEFUN([WEFT_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [], [WEFT_MISSING([$3])])])

dnl iba/ib_types.h has no pkg-config file, and includes its neighbours relative to infiniband/.
AC_DEFUN([WEFT_IB_TYPES], [
AC_ARG_VAR([IB_TYPES_CFLAGS], [C compiler flags that find iba/ib_types.h])
AS_IF([test -z "$IB_TYPES_CFLAGS"], [
	weft_includedir=`$PKG_CONFIG --variable=includedir libibumad 2>/dev/null`
	IB_TYPES_CFLAGS="-isystem ${weft_includedir:-/usr/include}/infiniband"])
weft_saved_cppflags=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $IB_TYPES_CFLAGS"
AC_CHECK_HEADER([iba/ib_types.h], [], [WEFT_MISSING([libopensm-dev])])
CPPFLAGS=$weft_saved_cppflags])

AC_DEFUN([WEFT_REPORT_MISSING], [
AS_IF([test -n "$weft_missing"], [AC_MSG_ERROR([libraries are missing. On Debian or Ubuntu:
    sudo apt-get install$weft_missing])])])
