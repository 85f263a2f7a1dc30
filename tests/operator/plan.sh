#!/bin/bash
# weft diff on files: plans as spreadsheets save them, and the rows that it must refuse.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

weft-sim gen ft2 2 2 2 >fabric.topo
cat >plan.csv <<-END
	node,port,peer,peer_port,speed
	leaf0,1,h0,1,EDR
	leaf0,2,h1,1,HDR
	leaf0,4,spine0,1,EDR
	leaf0,3,spine1,1,EDR
	leaf1,1,h2,1,EDR
	leaf1,2,h3,1,EDR
	leaf1,3,spine0,2,EDR
END
expected='extra leaf1:4
slower leaf0:2
swapped leaf0:3 leaf0:4'
finds "$expected" weft diff plan.csv fabric.topo

# reads_alike COMMAND...: the plan, after it has been through that.
reads_alike() {
	"$@" <plan.csv >variant.csv
	finds "$expected" weft diff variant.csv fabric.topo || fail "misread after $*"
}
reads_alike tr , ';'
reads_alike tr , '\t'
reads_alike tr '\n' '\r'
reads_alike sed 's/$/\r/'
reads_alike sed '1s/^/\xef\xbb\xbf/'
reads_alike iconv -t UTF-16
reads_alike sed '1s/^/Cabling, hall 2,,,\n\n/; 3s/^/,,,,\n/'
reads_alike sed '1s/.*/Source Switch,SRC_PORT,Destination,Dest. Port #,Link speed/'
reads_alike sed -E 's/[^,]+/"&"/g'
reads_alike sed 's/,/ , /g; s/leaf/LEAF/'
reads_alike sed -E '2,$ s/,([0-9]),/,\1.0,/g; s/EDR/100 Gb\/s/; s/HDR/200G/'
reads_alike sed -E '1s/$/,comment/; 2s/$/,"two\nlines, and ""quotes"""/'
reads_alike sed -E 's/(.*),(.*),(.*),(.*),(.*)/\5,\4,\3,\2,\1/'
finds "$expected" weft diff <(cat plan.csv) <(cat fabric.topo)

# A plan of one rack says nothing of the other leaves on its spines, unless a port is to stay empty.
weft-sim gen ft2 4 2 2 >four.topo
weft export csv four.topo >whole.csv
grep -E '^(node|leaf1),' whole.csv >rack.csv
finds ignored weft diff rack.csv four.topo
exits 0 '12 cables in parts of the fabric' weft diff rack.csv four.topo
echo spine0,3,, >>rack.csv
exits 1 '^extra +"leaf2" port 3 to "spine0" port 3; "leaf2" is not in' weft diff rack.csv four.topo
{ grep -v spine whole.csv && echo leaf0,4,,; } >hosts.csv
exits 1 '^extra +"leaf0" port 4 to "spine1" port 1' weft diff hosts.csv four.topo
grep -v leaf3 whole.csv >most.csv
exits 1 '^extra +the switch "leaf3", with its 4 cables' weft diff most.csv four.topo

# A number that is no port is part of the adapter's name.
{ cat plan.csv && echo 'gpu9,mlx5_0:300,leaf1,4,EDR'; } >odd.csv
exits 1 '"gpu9 mlx5_0:300"' weft diff odd.csv fabric.topo

# refuses ROW PATTERN
refuses() {
	{ cat plan.csv && echo "$1"; } >bad.csv
	exits 1 "bad.csv:9: .*$2" weft diff bad.csv fabric.topo
}
refuses 'leaf0,1,spine1,2,EDR' 'in line 2 too'
refuses 'leaf1,,spine1,2,EDR' 'has 4 ports; say which'
refuses 'leaf1,9,spine1,2,EDR' 'has no port 9'
refuses 'leaf1,2/4,spine1,2,EDR' 'is not a port'
refuses ',4,spine1,2,EDR' 'has no node'
refuses 'leaf1,4,spine1,2,fast' 'is not a speed'
refuses 'leaf1,4,"spine1,2,EDR' 'never closed'
refuses 'leaf1;4;spine1;2;EDR' 'separator'
sed 's/"h3"/"h2"/' fabric.topo >twins.topo
printf 'node,port,peer,peer_port\nleaf0,1,h2,1\n' >bad.csv
exits 1 'bad.csv:2: "h2" fits 2 nodes' weft diff bad.csv twins.topo
: >bad.csv
exits 1 'no row has the headings' weft diff bad.csv fabric.topo
exits 1 'nor is it a time' weft diff absent.csv fabric.topo
