# The calls of weft job over HTTP, and the list that the map reads.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/tenants/lib.bash"

serve ft2 4 2 2
start_http
call 200 POST /ufmRest/weft/jobs '{"id": "4711", "hosts": "h[0-7]", "ring_stride": 2, "command": "status"}'
replied '.id == "4711" and .num_hosts == 8 and .ring_stride == 2'
eventually prints '^4711 +8 +ring.* 1\.00' weft job list
call 200 POST /ufmRestV3/weft/jobs/ '{"id": "next", "hosts": "h1,h6", "flows": [["h1", 1]]}'
replied '.displaced == ["4711"]'
call 400 POST /ufmRest/weft/jobs '{"id": "lost", "hosts": "h99"}'
replied '.error | test("unknown host h99")'
call 400 POST /ufmRest/weft/jobs '[]'
call 400 POST /ufmRest/weft/jobs '{"id": "a", "hosts": "h2,h4", "no_disturb": "true"}'
replied '.error | test("no_disturb. must be true or false")'
call 400 POST /ufmRest/weft/jobs '{"id": "a", "hosts": "h2,h4", "ring-stride": 3}'
replied '.error | test("no member .ring-stride")'
call 400 POST /ufmRest/weft/jobs '{"id": 7, "hosts": "h2,h4"}'
replied '.error | test("id. must be a string")'
same "the map's list" next "$(get api/jobs | jq -r '.jobs[].id')"

login=(--user x:0123456789abcdef-reader)
call 200 GET /ufmRest/weft/jobs
replied '[.jobs[].id] == ["next"]'
call 403 DELETE /ufmRest/weft/jobs/next
login=(--user x:wrong)
call 401 POST /ufmRest/weft/jobs '{"id": "1", "hosts": "h1,h2"}'
login=(--user "x:$token")

master_url=$url
WEFT_STATE_DIR=$scratch/standby background weft-sim exec --host h2 -- weftd -F "$scratch/weftd.conf" \
	--http-address 0 2>>"$scratch/weftd.log"
eventually prints "copy of the master's state" weft --state-dir "$scratch/standby" status
url=$(WEFT_STATE_DIR=$scratch/standby status_json | jq -r .http_url)
call 200 GET /ufmRest/weft/jobs
replied '[.jobs[].state] == ["listed"]'
call 503 DELETE /ufmRest/weft/jobs/next
replied '.master == "h0"'
url=$master_url

call 200 DELETE /ufmRest/weft/jobs/next
call 404 DELETE /ufmRest/weft/jobs/next
call 200 GET /ufmRest/weft/jobs
replied '.jobs == []'
no_violations
