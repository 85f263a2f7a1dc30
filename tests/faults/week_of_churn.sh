# Too slow for make check, which runs the other Check programs itself.
# shellcheck shell=bash
exec tests/scenario/endurance.test
