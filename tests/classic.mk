SHELL_TESTS += tests/classic/cache.sh tests/classic/counters.sh tests/classic/flags.sh \
	tests/classic/from.sh tests/classic/json.sh tests/classic/names.sh tests/classic/queries.sh \
	tests/classic/queries_ibsim.sh tests/classic/side_files.sh tests/classic/silent.sh \
	tests/classic/stock.sh tests/classic/walk.sh
EXTRA_DIST += bench/classic tests/classic/lib.bash tests/classic/mixed.topo
