# What is slow, silent or refused replays so too; and a file that is not whole is refused.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/capture/lib.bash"

echo 'A fabric without a manager has no counters or SA to ask.'
serve ft2 2 1 2 --spare 4 --rate 4xFDR10 --service 3ms
on h0 weft capture --json slow.capture >summary
same gaps 2 "$(jq '.gaps | length' summary)"
replay slow.capture
alike on h0 iblinkinfo -o 1
prints 'Initialize.*LinkUp' in_replay on h0 iblinkinfo

echo 'Its devices take their time.'
in_replay on h0 weft capture again.capture
for file in slow.capture again.capture; do
	same "the answers of $file that took under 3 ms" 0 \
		"$(jq -s '[.[].answers[]? | select(.[6] < 3000)] | length' $file)"
done

echo 'A silent node, a poor link and adaptive routing.'
weft-sim ctl set service 0us
weft-sim ctl degrade leaf0 1 1xSDR
weft-sim ctl adaptive spine0 on
on h0 weftd --once 2>/dev/null || true
weft-sim ctl silence h3 on
exits 0 'Captured 6 nodes' on h0 weft capture faulty.capture
prints 'no SA runs at LID' cat "$scratch/output"
replay faulty.capture
links() {
	on h0 iblinkinfo -o 1 -t 100 2>/dev/null
}
alike links
alike on h0 smpdump -D 0,1,3 0xff20
prints '^0000 0001' in_replay on h0 smpdump -D 0,1,3 0xff20
in_replay exits 0 'Captured 6 nodes' on h0 weft capture again.capture
in_replay weft-sim ctl retrain leaf0 1 1ms
eventually prints 'LinkState:\.+Init' in_replay on h0 smpquery -D portinfo 0
prints 'LinkWidthActive:\.+1X' in_replay on h0 smpquery -D portinfo 0

# edit PROGRAM: changes the answers of leaf0 by a program for jq.
edit() {
	jq -c "if .description == \"leaf0\" then .answers |= map($1) else . end" faulty.capture | seal
}

echo 'What only real firmware would answer.'
edit 'if .[:4] == [1, 22, 0, 131072] then .[5] = 28
	elif .[:4] == [1, 22, 0, 196608] then .[5] = -1
	elif .[:2] == [1, 49] then .[5] = 0 | .[7] = "80"
	elif .[:4] == [1, 21, 0, 4] or .[:4] == [1, 21, 0, 2147483652] then .[7] |= .[:78] + "05" + .[80:]
	elif .[:4] == [4, 18, 0, 2] then .[5] = 28
	elif .[:4] == [4, 29, 0, 3] then .[7] = "0002" + "0" * 108 + "0000000000000009"
	else . end' >odd.capture
replay odd.capture
in_replay on h0 smpquery -D pkeys 0,1 1 >/dev/null
prints 'status 0x1c' in_replay on h0 smpquery -e -D pkeys 0,1 2
prints 'timed out|timeout after' in_replay on h0 smpquery -e -t 50 -D pkeys 0,1 3
prints '^8000' in_replay on h0 smpdump -D 0,1 0x31
prints 'status 0x1c' in_replay on h0 perfquery -e "$(lid_of leaf0)" 2
prints 'PortMulticastXmitPkts:\.+9$' in_replay on h0 perfquery -x "$(lid_of leaf0)" 3
prints '^captured' in_replay weft-sim ctl refusals

echo 'A switch that drops a whole table is not asked for each block of it.'
edit 'if .[:2] == [1, 23] then .[5] = -1 else . end' >mute.capture
replay mute.capture
in_replay on h0 weft capture -t 100 --json again.capture >summary
dropped=$(in_replay weft-sim ctl --json refusals | jq '.. | select(.rule? == "captured") | .count')
same 'its unanswered Gets' 64 "$(jq -s '[.[].answers[]? | select(.[1] == 23 and .[5] == -1)[4]] | add' again.capture)"
# Each Get is sent four times.
((dropped > 0 && dropped < 64 * 4)) || fail "$dropped Gets were sent to it"
replay odd.capture

echo 'A device loses its tables with its power, but not its capabilities.'
in_replay weft-sim ctl reboot leaf0 1ms
eventually prints '^Lid:\.+0' in_replay on h0 smpquery -D portinfo 0,1 0
prints '^VLArbHighCap:\.+5' in_replay on h0 smpquery -D portinfo 0,1 4

# refused PATTERN: the capture on standard input.
refused() {
	cat >bad.capture
	exits 1 "bad.capture $1" weft-sim serve bad.capture --socket "$scratch/unused"
}

echo 'Bad files.'
head -n 3 faulty.capture | refused 'is cut short after 3 whole lines'
head -c -5 faulty.capture | refused 'is cut short'
head -c 20 faulty.capture | refused 'is cut short after 0 whole lines'
sed '1s/"version":1/"version":2/' faulty.capture | refused 'is a capture of version 2.*use a newer Weft'
sed '3s/leaf0/leaf7/' faulty.capture | refused 'is damaged: line [0-9]+: the checksum does not match'
sed '3s/\]\]/]/' faulty.capture | refused 'is damaged: line 3: it is not a JSON object'
sed 3p faulty.capture | seal | refused "is damaged: line 4: the node's GUID"
edit '.[2] = 1' | refused 'is damaged: line 3: an answer is from no end port'
cat faulty.capture faulty.capture | refused 'is damaged: .*something follows the checksum'
echo '{"nodes": []}' | refused 'is damaged: line 1: it is not the header of a capture'
{ head -n 1 faulty.capture && head -c 65M /dev/zero; } | refused 'is too large at line 2'
edit '.[7] = "00" * 193' | refused 'is damaged: line 3: data is missing, too long'
edit '.[4] = 1025' | refused 'is damaged: line 3: a number is missing or out of range'

echo 'What a later release adds is skipped.'
sed '2s/^{/{"rack":7,/; 2a{"weather":"fine"}' faulty.capture | seal >later.capture
same wiring "$(weft-sim gen faulty.capture)" "$(weft-sim gen - <later.capture)"

echo 'An editor or a transfer may change the ends of lines.'
wiring=$(weft-sim gen faulty.capture | grep -v '^#')
for change in 's/\n/\r\n/g' 's/\n/\r/g' 's/\n$//' 's/\n/\n \n/g' 's/^/\xef\xbb\xbf/'; do
	same "wiring after $change" "$wiring" "$(sed -z "$change" faulty.capture | weft-sim gen - | grep -v '^#')"
done

echo 'Bad usage.'
exits 2 'has its own hardware' weft-sim serve faulty.capture --mixed
exits 2 'name the file' weft capture
exits 1 'cannot write missing/file' on h0 weft capture missing/file
mkdir folder
exits 1 'not a regular file' on h0 weft capture folder

# keeps_old STATUS PATTERN COMMAND...: it fails, and leaves kept.capture as it was.
keeps_old() {
	cp faulty.capture kept.capture
	exits "$@"
	cmp faulty.capture kept.capture
	same 'the files' kept.capture "$(echo kept.*)"
}

on_full_disk() (
	trap '' XFSZ
	ulimit -f 4
	"$@"
)

# The SL-to-VL tables come after some 100 Gets, and at 10 ms each they last for seconds.
with_cable_pulled() {
	local gets
	gets=$(sent h0 gets)
	weft-sim ctl set service 10ms
	background "$@"
	eventually has_sent h0 $((gets + 100))
	weft-sim ctl pull h0 1
	wait $!
}

has_sent() {
	(($(sent "$1" gets) >= $2))
}

echo 'A capture that fails leaves the old file.'
weft-sim ctl silence h3 off
keeps_old 1 'cannot write kept.capture: File too large' on_full_disk on h0 weft capture kept.capture
weft-sim ctl silence leaf0 on
keeps_old 1 'nothing beyond mlx5_0 port 1 answers' on h0 weft capture -t 100 kept.capture
weft-sim ctl silence leaf0 off
keeps_old 1 'the link of mlx5_0 port 1 is down' with_cable_pulled on h0 weft capture -t 200 kept.capture
