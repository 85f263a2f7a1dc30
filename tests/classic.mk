SHELL_TESTS += tests/classic/stock.sh
EXTRA_DIST += tests/classic/lib.bash tests/classic/mixed.topo
