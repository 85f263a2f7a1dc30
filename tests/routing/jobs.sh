#!/bin/bash
# weft job and weft route --jobs, as a site would use them.
# shellcheck source=../sim/lib.bash
. "${top_srcdir:?}/tests/sim/lib.bash"
cd "$scratch" || exit

# Each leaf has four hosts, and one spine for each. This ring takes two flows from leaf0 over spine0.
fabric='ft2 4 4 4'
ring='h[0,4,1,8]'

printf '# ID HOSTS\r\n7 %s\r\n8 "h[12-15,2]" --ring-stride=2' "$ring" >jobs.txt
exits 0 "Jobs' pace: +1.000 of a link, and 0.[0-9]+ before" weft route --jobs jobs.txt "$fabric"
prints '^7 +4 +ring +0.50 +1.00 +-$' cat output
exits 0 'Engine: +minhop' weft route -R minhop --jobs jobs.txt "$fabric"
printf 'h0,h4\r\n2 h8 # by rank\r\n' | iconv -t UTF-16 >flows.txt
echo "9 $ring --flows flows.txt" >jobs.txt
same 'the job of a file of flows' '[2,0.5,1]' \
	"$(weft route --json --jobs jobs.txt "$fabric" | jq -c '.jobs[0] | [.flows, .pace_before, .pace]')"
printf 'h0.example.org,h4\n,\nh1,h8\n' >'my flows.csv'
echo "9 h[0,4,1],h8.example.org --wait 5 --flows='my flows.csv'" >jobs.txt
exits 0 '^9 +4 +2 flows +0.50 +1.00' weft route --jobs jobs.txt "$fabric"
sed -i '1i source,target' 'my flows.csv'
exits 1 'flows.csv:1: "source" .* a heading needs a #' weft route --jobs jobs.txt "$fabric"
# As squeue lists a cluster whose nodes are shared, and are not all on the fabric.
printf '1_1 h[2-3]\n2 %s\n3 h0\n4 login1\n5 h5\n' "$ring" >jobs.txt
same 'the jobs of several hosts' '["1_1","2"]' "$(weft route --json --jobs jobs.txt "$fabric" | jq -c '[.jobs[].id]')"
echo '6 h[8-9]' >>jobs.txt
exits 0 'job 2 is left out, since the later job 6' weft route --jobs jobs.txt "$fabric"
printf '1 h[0-3]\n2 h[4-5],gpu9\n' >jobs.txt
exits 1 'jobs.txt:2: unknown host gpu9' weft route --jobs jobs.txt "$fabric"
echo '1 h[0-3] --ring' >jobs.txt
exits 1 'jobs.txt:1: "--ring" is no flag' weft route --jobs jobs.txt "$fabric"
weft-sim gen ft3 4 >ft3.net
weft-sim gen ft2 4 4 4 >ft2.net
same 'the hosts of one pod' 'h[0-3]' "$(weft job suggest --from ft3.net 4)"
same 'the fullest leaf, and then one that fits' 'h[8-11,1-2]' \
	"$(weft job suggest --from ft2.net --among 'h[1-2,5-11]' 6)"
same 'the pod that has enough' 'h[4-5,7]' "$(weft job suggest --from ft3.net --among 'h[0-1,4-5,7,8]' 3)"
same 'hosts with a domain' 'h[1-2]' "$(weft job suggest --from ft2.net --among 'h[1-2].example.org' 2)"
exits 1 'others in --among are .* unknown' weft job suggest --from ft2.net --among 'gpu[1-2]' 2

spine_of() {
	weft-sim ctl route "$1" "$2" | grep -o -m 1 'spine[0-9]' | head -n 1
}

exits 1 'no weftd is running' weft job start 7 "$ring"
# shellcheck disable=SC2086 # the words of the shape
serve $fabric
start_weftd
exits 0 'No job is declared' weft job list
same 'the spine of the second flow' "$(spine_of h0 h4)" "$(spine_of h1 h8)"
exits 0 'Job 7 is placed, with an expected pace of 1.00' weft job start 7 "$ring"
[ "$(spine_of h0 h4)" != "$(spine_of h1 h8)" ] || fail 'two flows share a cable'
exits 1 'unknown hosts gpu1, gpu2' weft job start 8 'h9,gpu[1-2]'
exits 2 'only one of' weft job start 8 'h[9-10]' --all-to-all --ring-stride 2
exits 2 "name the job's hosts" weft job start 8
printf 'h9 h10\nh9 h3\n' >flows.txt
exits 1 'flows.txt:2: "h3" is neither' weft job start 8 'h[9-10]' --flows flows.txt
exits 0 'Job 8 is placed' weft job start 8 'h[2,6,3,10].example.org' --no-disturb

weft-sim ctl degrade h12 1 1xEDR
eventually prints 'h\[13-15\]' weft job suggest 3
exits 1 'only 8 hosts are free' weft job suggest 9

weft-sim ctl pull leaf0 5
eventually prints '0.50 +"(leaf0|spine[0-9])" port [0-9]+ to "[a-z0-9]+", with 2 flows' weft job list
prints 'Job 7 has an expected pace' weft doctor --quick --hosts h4
same "the doctor's jobs" '["8"]' "$({ weft doctor --quick --json --hosts 'h[5-6]' || true; } | jq -c '[.jobs[].id]')"
weft-sim ctl mend leaf0 5
eventually prints '^\[1,1\]$' sh -c "weft job list --json | jq -c '[.jobs[].pace]'"

eventually sql_is 1 "SELECT count(*) = 2 FROM events WHERE kind = 'job_started'"
kill -KILL "$weftd"
start_weftd
exits 0 '^8 +4 +ring +1.00' weft job list
exits 0 'Job 8 had some of these hosts' weft job start 9 'h[10-11]' --all-to-all --wait 60
exits 1 'there is no job 8' weft job end 8
exits 0 'Job 7 is ended' weft job end 7
eventually prints "$(spine_of h0 h4)" spine_of h1 h8
no_violations

# Whatever weftd does, the scheduler's scripts succeed.
export SLURM_JOB_ID=10 SLURM_JOB_NODELIST='h[4-7]' SLURM_JOB_COMMENT='test weft:ring-stride=2'
"$top_srcdir/etc/weft-slurm-prolog"
eventually prints '^10 +4 +ring, stride 2' weft job list
"$top_srcdir/etc/weft-slurm-epilog"
eventually lacks '^10 ' weft job list
SLURM_JOB_NODELIST='h4,gpu1' exits 0 'job 10: ' "$top_srcdir/etc/weft-slurm-prolog"
# This ssh runs the command in a shell, as sshd does, in a folder where the host list fits a file.
printf '#!/bin/sh\nshift\nexec sh -c "$*"\n' >ssh
chmod +x ssh
touch h4
echo "commands=('$PWD/ssh sm1 weft')" >defaults
sed "s|/etc/default/weft-slurm|$PWD/defaults|g" "$top_srcdir/etc/weft-slurm-prolog" >prolog
SLURM_JOB_ID=11 bash prolog
eventually prints '^11 ' weft job list
exits 0 '^11 +4 ' weft job list
kill -STOP "$weftd"
exits 0 'no answer from weft' "$top_srcdir/etc/weft-slurm-prolog"
