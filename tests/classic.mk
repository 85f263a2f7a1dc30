SHELL_TESTS += tests/classic/flags.sh tests/classic/from.sh tests/classic/json.sh \
	tests/classic/names.sh tests/classic/silent.sh tests/classic/stock.sh
EXTRA_DIST += bench/classic tests/classic/lib.bash tests/classic/mixed.topo
