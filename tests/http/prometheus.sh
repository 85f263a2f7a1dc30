# promtool accepts the metrics and the rules, and a real Prometheus sees a counter rise and alerts.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/http/lib.bash"
needs prometheus promtool

rules=$top_srcdir/etc/weft-alerts.yml
serve ft3 4
start_http
weft-sim ctl describe h3 "$hostile_name"
eventually passes 2
eventually prints onerror get metrics
get metrics | promtool check metrics
promtool check rules "$rules"
promtool test rules "$top_srcdir/tests/http/alerts.yml"

cat >"$scratch/prometheus.yml" <<END
global: { scrape_interval: 1s, evaluation_interval: 1s }
rule_files: [ "$rules" ]
scrape_configs:
  - job_name: weft
    static_configs: [ { targets: [ "127.0.0.1:$port" ] } ]
  - job_name: summary
    metrics_path: /metrics/summary
    static_configs: [ { targets: [ "127.0.0.1:$port" ] } ]
END
background prometheus --config.file "$scratch/prometheus.yml" --storage.tsdb.path "$scratch/tsdb" \
	--web.listen-address 127.0.0.1:0 2>"$scratch/prometheus.log"
eventually grep -q 'msg="Listening on"' "$scratch/prometheus.log"
prometheus=http://$(sed -n 's/.*msg="Listening on" address=//p' "$scratch/prometheus.log")

query() {
	promtool query instant "$prometheus" "$1"
}
errors='infiniband_hca_port_symbol_error_total * on (guid) group_left (hca) infiniband_hca_info{hca=~"<img.*"}'
eventually prints '=> 0 @' query "$errors"
same "alerts on a healthy fabric" "" "$(query ALERTS)"
weft-sim ctl count '<img' 1 symbol-errors 777
eventually prints '=> 777 @' query "$errors"
eventually prints 'WeftFabricWarning.*kind="link_errors".*leaf0-1' query ALERTS
same "alerts" 1 "$(query 'ALERTS{job="weft"}' | wc -l)"
weft-sim ctl power leaf3-1 off
eventually prints 'WeftSwitchLost.*firing.*hosts="h\[14-15\]".*subject="leaf3-1"' query ALERTS

# Every metric that a rule names must exist, or the rule could never fire.
grep -Eo '\bweft_[a-z_]+' "$rules" | sort -u | while read -r name; do
	prints '=>' query "$name"
done

# Every panel of the dashboard has something to show, from the small scrape alone.
# shellcheck disable=SC2016 # the dollars are Grafana's
jq -r '.panels[].targets[].expr' "$top_srcdir/etc/weft-dashboard.json" |
	sed 's/$job/summary/g; s/$__rate_interval/1m/g' >"$scratch/panels"
[ -s "$scratch/panels" ]
while read -r expression; do
	eventually prints '=>' query "$expression"
done <"$scratch/panels"
