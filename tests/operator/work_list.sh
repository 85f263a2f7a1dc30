#!/bin/bash
# weft diff as a work list: rows, racks, cable ids and names of the plan; whole hosts; a name map.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

weft-sim gen ft2 2 2 2 | sed -E 's/"(leaf[01])"/"MF0;\1:MQM8700\/U1"/' >fabric.topo
cat >plan.csv <<-'END'
	Hall 2,,,,,,,,

	Cable ID,Source Rack,Source,Source Port,Dest Rack,Dest,Dest Port,Speed,Cable type
	C1,A1,Leaf0,1,A2,h0,1,EDR,"two
	lines"
	007,A1,Leaf0,2,A2,h1,1,HDR,DAC
	C3,A1,Leaf0,4,S1,spine0,1,EDR,AOC
	C4,A1,Leaf0,3,S1,spine1,1,EDR,AOC
	=C5,B1,leaf1,1,B2,h2,1,HDR,DAC
	C6,B1,leaf1,2,B2,h3,1,EDR,DAC
	C7,B1,leaf1,3,S1,spine0,2,EDR,AOC
END
exits 1 '^swapped +"Leaf0" port 3 leads to "spine0" port 1, .* \[rows 6, 7; racks A1, S1; cables C3, C4\]$' \
	weft diff plan.csv fabric.topo
prints 'swap the plugs in "Leaf0" port 3 and "Leaf0" port 4' cat output
prints '^slower +"Leaf0" port 2 to "h1" port 1 .* \[row 5; racks A1, A2; cable 007\]$' cat output
prints '^extra +"leaf1" port 4 to "spine1" port 2 \[racks B1, S1\]$' cat output
exits 1 '^faster .*\[row 5; racks A1, A2; cable 007\]$' weft diff fabric.topo plan.csv
prints '^swapped .*\[rows 6, 7;' cat output

# of_row N FILTER FILE...: of the difference about that row.
of_row() {
	{ weft diff --json "${@:3}" || true; } | jq -c ".differences[] | select(.places[0].row == $1) | $2"
}
same 'a place' '[{"row":5,"cable_id":"007","rack":"A1","node":"Leaf0","port":2,"peer_rack":"A2","peer":"h1","peer_port":1}]' \
	"$(of_row 5 .places plan.csv fabric.topo)"
same "the fabric's own name" '"MF0;leaf0:MQM8700/U1"' "$(of_row 5 '.cables[0].node' plan.csv fabric.topo)"

exits 1 '^kind,severity,row,cable_id,rack,node,port,peer_rack,peer,peer_port,message,advice$' \
	weft diff --csv plan.csv fabric.topo
same 'the rows of the CSV' 5 "$(wc -l <output)"
prints '^swapped,warning,"6; 7","C3; C4",A1,Leaf0,"4; 3",S1,"spine0; spine1",1,""".*,"To match' cat output
prints "^slower,warning,5,\"'007\",A1,Leaf0,2,A2,h1,1," cat output
prints "^slower,warning,8,\"'=C5\",B1," cat output
prints '^extra,warning,,,B1,leaf1,4,S1,spine1,2,' cat output
for id in 1-2 3/4 1E5 12:30 123456789012 MAR1 1-Sep; do
	sed "s|^007|$id|" plan.csv >variant.csv
	prints "^slower,warning,5,\"'$id\"," weft diff --csv variant.csv fabric.topo
	sed "s|\"h1\"|\"$id\"|" fabric.topo >variant.topo
	weft export csv variant.topo >variant.csv
	exits 0 '^No differences' weft diff variant.csv variant.topo
done
{ echo 'sep=;' && tr , ';' <plan.csv | sed 's/^007/MARK1/'; } >variant.csv
prints '^slower,warning,5,MARK1,' weft diff --csv variant.csv fabric.topo
exits 0 '^kind,' weft diff --csv fabric.topo fabric.topo
exits 2 'exclude each other' weft diff --csv --json plan.csv fabric.topo

for headings in 'Label,Rack,Name,Port,Rack,Name,Port,Speed,ID' \
	'Cable #,A-side cabinet,A device,A port,Z-side cabinet,Z device,Z port,Speed,Cable length' \
	'cable_no,From Rack ID,From,From port,To Rack ID,To,To port,Speed,Rack U' \
	'Cable label,Switch location,Switch,Switch port,Host location,Host,Host port,Speed,Cable' \
	'ID,Rack 1,Node 1,Port 1,Rack 2,Node 2,Port 2,Speed,Node ID'; do
	sed "3s/.*/$headings/" plan.csv >variant.csv
	same "$headings" '["007","A1","A2"]' \
		"$(of_row 5 '.places[0] | [.cable_id, .rack, .peer_rack]' variant.csv fabric.topo)"
done

# without PATTERN: rails.topo, less the adapters whose names match.
without() {
	awk -v gone="# \"$1" '/^caguid/ || /^$/ { if (!skip) printf "%s", held; held = ""; skip = 0 }
		/^Ca/ && $0 ~ gone { skip = 1 }
		!(/^\[/ && $0 ~ gone) { held = held $0 "\n" }
		END { if (!skip) printf "%s", held }' rails.topo
}
weft-sim gen rail 1 4 3 1 >rails.topo
without 'h2 ' >no_host.topo
without 'h2 mlx5_1' >no_adapter.topo
weft export csv rails.topo | cut -d, -f1-4 >adapters.csv
sed -E 's/"(h[0-9]) mlx5_[0-9]"/\1/' adapters.csv >hosts.csv
{ cat hosts.csv && sed -E '1d; s/(.*,.*),(.*,.*)/\2,\1/' hosts.csv; } >twice.csv
for before in rails.topo adapters.csv hosts.csv twice.csv; do
	exits 0 '^No differences' weft diff "$before" rails.topo
	exits 1 '^missing +the host "h2", with its 4 adapters and 4 cables' weft diff "$before" no_host.topo
	prints '^1 difference ' cat output
	exits 1 '^missing +"leaf0-1" port 3 to "h2' weft diff "$before" no_adapter.topo
	prints '^1 difference ' cat output
done
same "a host's rows" '[4,8,12,16]' "$(of_row 4 '[.places[].row]' hosts.csv no_host.topo)"
exits 1 '^extra +the host "h2", with its 4 adapters' weft diff no_host.topo rails.topo
sed -E 's/^(leaf0-0,2),h1/\1,h2/; s/^(leaf0-0,3),h2/\1,h1/' hosts.csv >crossed.csv
exits 1 '^swapped +"leaf0-0" port . leads to "h. mlx5_0" port 1' weft diff crossed.csv rails.topo
prints '^1 difference ' cat output

# Unmanaged switches all have their maker's name, and are known only by what is cabled to them.
weft-sim gen ft2 3 2 2 >named.topo
weft export csv named.topo | cut -d, -f1-4 >plan.csv
echo 'leaf9,1,h99,1' >>plan.csv
sed -E 's/"(leaf|spine)[0-9]"/"Quantum Mellanox Technologies"/' named.topo >unnamed.topo
exits 1 'see --print-name-map' weft diff plan.csv unnamed.topo
weft diff --print-name-map plan.csv unnamed.topo >map 2>warnings
prints 'left out "leaf9" of row 14: no node has' cat warnings
same 'the map' "$(weft export json named.topo | jq -r '.nodes[] | "\(.guid) \"\(.name)\""')" "$(grep -v '^#' map)"
same 'the fabric by the map' "$(weft export csv named.topo)" "$(weft export csv --node-name-map map unnamed.topo)"
sed -i '$d' plan.csv
exits 0 '^No differences' weft diff --node-name-map map plan.csv unnamed.topo
exits 1 'neither is a plan' weft diff --print-name-map named.topo unnamed.topo

# Where the cables disagree, most of them decide.
sed -E '/^leaf[12],/ { s/spine0/spineX/; s/spine1/spine0/; s/spineX/spine1/; }' plan.csv >crossed.csv
weft diff --print-name-map crossed.csv unnamed.topo >map 2>warnings
same 'the spine that most cables lead to' \
	"$(weft export json named.topo | jq -r '.nodes[] | select(.name == "spine1").guid') \"spine0\"" "$(grep '^0x.*spine0' map)"
