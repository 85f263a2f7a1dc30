# Beside the README, so that its links work once installed.
pagesdir = $(docdir)/docs
dist_pages_DATA = \
	docs/architecture.md \
	docs/capture.md \
	docs/configuration.md \
	docs/database.md \
	docs/failover.md \
	docs/findings.md \
	docs/install.md \
	docs/jobs.md \
	docs/map.md \
	docs/map.png \
	docs/monitoring.md \
	docs/observer.md \
	docs/openapi.json \
	docs/operations.md \
	docs/performance.md docs/policy.md \
	docs/routing.md \
	docs/sa.md \
	docs/security.md \
	docs/simulator.md \
	docs/tenants.md \
	docs/testing.md \
	docs/tools.md \
	docs/virtual-ports.md
