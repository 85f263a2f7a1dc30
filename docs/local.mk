# Beside the README, so that its links work once installed.
pagesdir = $(docdir)/docs
dist_pages_DATA = \
	docs/architecture.md \
	docs/database.md \
	docs/failover.md \
	docs/install.md \
	docs/map.md \
	docs/map.png \
	docs/monitoring.md \
	docs/operations.md \
	docs/sa.md \
	docs/simulator.md \
	docs/tools.md
