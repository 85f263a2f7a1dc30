#!/bin/bash
# The scripts and the export for Slurm with a real slurmctld, in a network namespace that has only loopback.
if [ -z "${in_namespace-}" ]; then
	# As root, slurmctld would want to drop its groups, which a user namespace forbids.
	isolate=(unshare --net --map-user 1 --map-group 1 --keep-caps)
	"${isolate[@]}" true || { echo 'SKIP: no network namespace can be made' && exit 77; }
	in_namespace=1 exec "${isolate[@]}" bash "$0"
fi
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/health/lib.bash"

slurmctld=$(command -v slurmctld slurmctld-wlm | head -n 1) || true
[ -n "$slurmctld" ] || { echo 'SKIP: slurmctld is not installed' && exit 77; }
plugins=$(echo "${slurmctld%/sbin/*}"/lib/*/slurm-wlm)
export LD_LIBRARY_PATH=$plugins SLURM_CONF=$scratch/slurm.conf
ip link set lo up
# Slurm resolves no address, not even a numeric one, on a host that has only 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
# Slurm passes on no environment.
for script in prolog epilog; do
	printf '#!/bin/bash\nPATH=%q WEFT_STATE_DIR=%q exec %q >>%q 2>&1\n' "$PATH" "$scratch/h0" \
		"$(realpath "$top_srcdir")/etc/weft-slurm-$script" "$scratch/scripts.log" >$script
	chmod +x $script
done
weft-sim gen ft2 4 4 4 | sed -E 's/"h(0|15)"/"localhost"/' | weft export slurm /dev/stdin >topology.conf 2>/dev/null
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=$(id -un)
AuthType=auth/none
CredType=cred/none
PluginDir=$plugins
StateSaveLocation=$scratch
SlurmctldPidFile=$scratch/slurmctld.pid
ProctrackType=proctrack/pgid
MailProg=/bin/true
SlurmdTimeout=0
TopologyPlugin=topology/tree
PrologSlurmctld=$scratch/prolog
EpilogSlurmctld=$scratch/epilog
$(for i in {1..14}; do echo "NodeName=h$i State=IDLE NodeAddr=127.0.0.1 Port=$((7000 + i))"; done)
PartitionName=all Nodes=ALL Default=YES
PartitionName=some Nodes=h[4-13]
END
# Under the name of Debian's file, it runs no prolog.
ln -s "$slurmctld" slurmctld
background ./slurmctld -D 2>slurmctld.log
eventually prints ' is UP' scontrol ping

serve ft2 4 4 4
launch h0
export WEFT_STATE_DIR=$scratch/h0
eventually is_healthy

prints 'SwitchName=leaf1 .*Nodes=h\[4-7\]' scontrol show topology
lacks 'topology.*(warning|error)|(warning|error).*topology' cat slurmctld.log

# allocate NAME SALLOC-FLAG...: prints the job's ID.
allocate() {
	timeout -s KILL 60 salloc --quiet --no-shell --immediate=30 --job-name "$@" >&2
	squeue -h -n "$1" -o %i
}

ring=$(allocate ring --nodelist 'h[1,4,8,12]')
eventually prints "^$ring +4 +ring +1.00" weft job list
pairs=$(allocate pairs --nodelist 'h[2,5,9]' --comment weft:all-to-all)
eventually prints "^$pairs +3 +all-to-all" weft job list
single=$(allocate single --nodelist h3)
lacks "^$single " weft job list
scancel "$ring" "$pairs" "$single"
eventually prints 'No job' weft job list
halt h0
alone=$(allocate alone --nodelist 'h[6-7]')
eventually prints 'JobState=RUNNING Reason=None' scontrol show job "$alone"
scancel "$alone"
launch h0
eventually is_healthy
# No slurmd will say that the jobs have gone.
scontrol update NodeName='h[1-14]' State=DOWN Reason=new
scontrol update NodeName='h[1-14]' State=RESUME

PATH=$top_srcdir/etc:$PATH
drained() {
	sinfo -h -N -t drain -o '%N %E' | cut -d ' ' -f 1-3 | sort -uV | paste -sd ,
}

same 'what a healthy fabric changes' '' "$(weft-slurm-drain)"
scontrol update NodeName=h13 State=DRAIN Reason='bad memory'
weft-sim ctl power leaf3 off
weft-sim ctl degrade leaf1 1 1xEDR
weft-sim ctl pull leaf2 5
eventually status_has '.health.kinds | .switch_lost and .link_narrow and .link_lost'
prints '^h12 State=DRAIN' weft-slurm-drain --dry-run
same 'the nodes after a dry run' 'h13 bad memory' "$(drained)"
weft-slurm-drain
same 'the nodes' 'h4 weft: link_narrow,h12 weft: switch_lost,h13 bad memory,h14 weft: switch_lost' "$(drained)"
same 'what a second run changes' '' "$(weft-slurm-drain)"

halt h0
exits 1 'nothing is changed' weft-slurm-drain
launch h0
eventually status_has '.converged and .health.current'
same 'what a restart changes' '' "$(weft-slurm-drain)"

launch h1 --observe
eventually at h1 status_has .settled
weft-sim ctl pull h1 1
eventually at h1 status_has .health.kinds.local_port
exits 1 'cannot see the fabric' at h1 weft-slurm-drain
weft-sim ctl mend h1 1
for port in 5 6 7 8; do
	weft-sim ctl pull leaf0 $port
done
eventually status_has '.fabric.active_links == 4 and .health.current'
exits 1 'more than half' weft-slurm-drain
for port in 5 6 7 8; do
	weft-sim ctl mend leaf0 $port
done

weft-sim ctl power leaf3 on
eventually status_has '.fabric.active_links == 31 and .health.current'
weft ack link_narrow h4 --reason 'a new cable is ordered'
weft-slurm-drain
same 'the nodes at the end' 'h13 bad memory' "$(drained)"
