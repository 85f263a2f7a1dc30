# Beside the README, so that its links work once installed.
pagesdir = $(docdir)/docs
dist_pages_DATA = \
	docs/database.md \
	docs/simulator.md
