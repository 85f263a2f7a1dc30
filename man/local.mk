# The flags and commands in these two come from the programs' own --help.
nodist_man_MANS = man/weft.8 man/weftd.8
MAN_GENERATOR = man/generate.bash man/help.awk
GENERATE_MAN = $(AM_V_GEN)$(MKDIR_P) man && bash $(srcdir)/man/generate.bash $(srcdir)/$@.in | \
	sed $(UNIT_PATHS) -e 's|@pkglibexecdir[@]|$(pkglibexecdir)|g; s|@docdir[@]|$(docdir)|g' \
	>$@.new && mv $@.new $@

man/weft.8: man/weft.8.in weft$(EXEEXT) $(MAN_GENERATOR) Makefile
	$(GENERATE_MAN)

man/weftd.8: man/weftd.8.in weftd$(EXEEXT) $(MAN_GENERATOR) Makefile
	$(GENERATE_MAN)

dist_man_MANS += man/weft-database.5 man/weft-partitions.5 man/weft.conf.5
EXTRA_DIST += man/weft.8.in man/weftd.8.in $(MAN_GENERATOR)
CLEANFILES += $(nodist_man_MANS)
