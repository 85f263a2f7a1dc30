#!/bin/bash
# weft diff on plans that name ports, adapters and speeds as NVIDIA's sheets and switches do.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

# fabric RATE: makes fabric.topo from lines of "NAME:PORTS PORT, NAME:PORTS PORT" on standard input.
fabric() {
	awk -F ', ' -v rate="$1" '
		function end_of(text,    name, ports) {
			port = text; sub(/.* /, "", port)
			name = text; sub(/:[0-9]+ [0-9]+$/, "", name)
			ports = text; sub(/.*:/, "", ports); sub(/ .*/, "", ports)
			if (!(name in ids)) {
				ids[name] = sprintf("%s-0002c903%06x00", ports + 0 > 2 ? "S" : "H", ++count)
				head[name] = sprintf("%s %d \"%s\" # \"%s\"", ports + 0 > 2 ? "Switch" : "Ca", ports, ids[name], name)
			}
			return name
		}
		{ a = end_of($1); first = port; b = end_of($2)
		  cables[a] = cables[a] sprintf("\n[%d] \"%s\"[%d] # \"\" lid 0 %s", first, ids[b], port, rate) }
		END { for (name in head) print head[name] cables[name] }' >fabric.topo
}

# plan HEADINGS ROW...
plan() {
	printf '%s\n' "$@" >plan.csv
}

# fits HEADINGS ROW...: the rows are all of the fabric's cables.
fits() {
	plan "$@"
	finds '' weft diff plan.csv fabric.topo
	exits 0 "in $(($# - 1)) cables?\." weft diff plan.csv fabric.topo
}

plain='Source,Source Port,Destination,Destination Port'
p2p='Rack,U,Name,HCA/Port,Rack,U,Name,Port'
ndt='#StartDevice,StartPort,EndDevice,EndPort,LinkType'

# Quantum-2 has two ports in a cage.
fabric 4xNDR <<-END
	MF0;leaf:MQM9700/U1:65 1, gpu1 mlx5_0:1 1
	MF0;leaf:MQM9700/U1:65 4, gpu1 mlx5_1 :1 1
	MF0;leaf:MQM9700/U1:65 33, MF0;spine:MQM9700/U1:65 64
END
for labels in '1/1 2/2 17/1 32/2' '1/1/1 1/2/2 1/17/1 1/32/2' 'IB1/1/1 IB1/2/2 ib1/17/1 Port_1/32/2' \
	'sw1p1 sw2p2 sw17p1 SW32P2' '1/1 1/4 1/33 1/64'; do
	read -r a b c d <<<"$labels"
	fits "$plain" "leaf,$a,gpu1 mlx5_0,1" "leaf,$b,gpu1,mlx5_1 P1" "leaf,$c,spine,$d"
	fits "$p2p" "A,1,gpu1,1,B,9,leaf,$a" "A,1,gpu1,2,B,9,leaf,$b" "B,9,leaf,$c,C,2,spine,$d"
	fits 'from,to' "leaf:$a,gpu1 mlx5_0" "leaf:$b,gpu1 mlx5_1" "leaf:$c,spine:$d"
done
fits 'Rack,U,Name,HCA/Port,Rack,Name,Name,Port' A,1,gpu1,1,B,9,leaf,1 A,1,gpu1,2,B,9,leaf,4 B,9,leaf,33,C,2,spine,64
fits "$plain" leaf,1,gpu1,ib0 leaf,4,gpu1,ib1 'leaf,ib 1/17/1,spine,64'
plan "$p2p" A,1,gpu1,2,B,9,leaf,1/1 A,1,gpu1,1,B,9,leaf,1/2 A,1,gpu1,3,B,9,leaf,3/1
exits 1 '"gpu1 mlx5_2" is not in' weft diff plan.csv fabric.topo
plan "$p2p" A,1,gpu1,1,B,9,leaf,1/1 A,1,gpu1,2,B,9,leaf,2/1 A,2,gpu2,3,B,9,leaf,3/1 A,2,gpu2,4,B,9,leaf,3/2
exits 1 'instead of "leaf" port 3 \(2/1\)' weft diff plan.csv fabric.topo
prints 'the host "gpu2", with its 2 adapters' cat output
for label in 33/1 2/3 1/2/1/2; do
	plan "$plain" "leaf,$label,gpu1 mlx5_0,1"
	exits 1 "plan.csv:2: \"$label\" is not a port of" weft diff plan.csv fabric.topo
done
plan "$plain" 'leaf,Jan-17,gpu1 mlx5_0,1'
exits 1 'may have turned a label into a date' weft diff plan.csv fabric.topo

# The fabric says which switches with swp ports are InfiniBand, and whether s counts from 0 or 1.
for labels in 'swp1s0 swp2s1 swp17s0 swp32s1' 'swp1s1 swp2s2 swp17s1 swp32s2' 'swp1 swp4 swp33 swp64'; do
	read -r a b c d <<<"$labels"
	plan "$plain" "leaf,$a,gpu1,mlx5_0" "leaf,$b,gpu1,mlx5_1" "leaf,$c,spine,$d" \
		tor,swp1s0,gpu1,mlx5_2 gpu1,ens1f0np0,tor,swp2 tor,swp49,core,swp1
	exits 0 'No differences.* in 3 cables' weft diff plan.csv fabric.topo
	prints 'left out 3 rows' cat output
done
plan "$plain" leaf,swp9s1,gpu1,mlx5_0
exits 1 '"swp9s1" of .* may be port 18 or port 17' weft diff plan.csv fabric.topo
plan "$plain,Speed" leaf,swp1s0,gpu1,mlx5_0,fast
exits 1 'plan.csv:2: "fast" is not a speed' weft diff plan.csv fabric.topo
plan "$plain" leaf,swp1s0,gpu1,mlx5_0 leaf,swp17s0,spine,swp32s1 leaf,swp18s0,lost,swp1s0
exits 1 '^missing +the switch "lost"' weft diff plan.csv fabric.topo

# A cage in a column of its own, unless the ports do not need one.
caged='Switch,Cage,Port,Peer,Peer Cage,Peer Port'
fits "$caged" leaf,1,1,gpu1,,mlx5_0 'leaf,OSFP 2,2,gpu1,4,mlx5_1' leaf,17,1,spine,32,2
fits "$caged" leaf,7,1,gpu1,7,mlx5_0 leaf,7,4,gpu1,7,mlx5_1 leaf,7,33,spine,7,64

plan side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name,type,status,label \
	leaf,dcim.interface,1/2/2,gpu1,dcim.interface,ib0,aoc,connected,C1 \
	leaf,dcim.interface,1/1/1,gpu1,dcim.interface,ib1,aoc,connected,C2 \
	gpu1,dcim.interface,eno1,tor,dcim.interface,Gi1/0/1,cat6,connected, \
	leaf,dcim.powerport,PSU1,pdu,dcim.poweroutlet,7,,connected,
exits 1 '^swapped .*cables C2, C1|^swapped .*cables C1, C2' weft diff plan.csv fabric.topo
prints 'left out 2 rows' cat output

# Names and headings as inventories and wikis have them.
fits "$plain" leaf.example.org,1,gpu1.example.org,mlx5_0 leaf,4,gpu1.example.org,ib1 leaf,33,spine.example.org,64
fits from,to leaf:1,gpu1:mlx5_0 leaf:4,gpu1.example.org/mlx5_1 leaf:33,spine:64
plan from,to leaf:4,gpu1:mlx5_0 leaf:1,gpu1.example.org:mlx5_1 leaf:33,spine:64
finds 'swapped MF0;leaf:MQM9700/U1:1 MF0;leaf:MQM9700/U1:4' weft diff plan.csv fabric.topo
sed 's/"gpu1 /"gpu1.east /' fabric.topo >east.topo
plan "$plain" leaf,1,gpu1.west,mlx5_0 leaf,4,gpu1.east,mlx5_1 leaf,33,spine,64
exits 1 '^replaced .*gpu1.west' weft diff plan.csv east.topo
fits 'ID,Device A,Termination A,Device B,Termination B' 1,leaf,1,gpu1,ib0 2,leaf,4,gpu1,ib1 3,leaf,33,spine,64
plan '| Node | Port | Peer | Peer port |' '|---|--:|:---|:-:|' '| leaf | 1 | gpu1 | mlx5_0 |' \
	'| leaf | 4 | gpu1 | mlx5_1 |' '| leaf | 33 | spine | 64 |'
exits 0 'No differences.* in 3 cables' weft diff plan.csv fabric.topo

# Speeds that the links have, and some that they do not reach.
for speed in ndr NDR. 400G '400.0 Gbps' '"400,0 Gb/s"' 400000 '"400,000"' '400 Gb/sec (4X NDR)' 'NDR 4x' NDR400 \
	'4X 106.25 Gbps' '400.0 Gbps rate'; do
	plan "$plain,Speed" "leaf,1,gpu1 mlx5_0,1,$speed" leaf,4,gpu1,mlx5_1, leaf,33,spine,64,
	finds '' weft diff plan.csv fabric.topo
done
for speed in xdr 800000 '800 Gb/sec (4X XDR)' '4X 212.5 Gbps'; do
	plan "$plain,Speed" "leaf,1,gpu1 mlx5_0,1,$speed"
	exits 1 '^slower .* instead of (4x )?XDR' weft diff plan.csv fabric.topo
done

# A host whose adapters are not numbered without gaps, and one with two ports.
fabric 4xNDR <<-END
	leaf:65 1, dgx mlx5_0:1 1
	leaf:65 2, dgx mlx5_3:1 1
	leaf:65 3, dgx mlx5_4:1 1
	leaf:65 4, dgx mlx5_10:1 1
	leaf:65 5, nas mlx4_0:2 2
END
fits "$p2p" ,,dgx,1,,,leaf,1 ,,dgx,2,,,leaf,2 ,,dgx,3,,,leaf,3 ,,dgx,4,,,leaf,4 ,,nas,2,,,leaf,5
sed -i 's/dgx,3/dgx,x/; s/dgx,4/dgx,3/; s/dgx,x/dgx,4/' plan.csv
finds 'swapped leaf:3 leaf:4' weft diff plan.csv fabric.topo

# Adapters that the plan names otherwise than the fabric. The last host's are numbered with a gap.
fabric 4xNDR < <(
	port=0
	for adapter in {a,b,c}\ mlx5_{0,1} d\ mlx5_{2,10}; do
		echo "leaf:65 $((++port)), $adapter:1 1"
	done
)
# cabled ADAPTER...: what the plan has in the leaf's ports, from the first.
cabled() {
	local port=0 adapter
	echo "$plain" >plan.csv
	for adapter; do
		echo "leaf,$((++port)),${adapter/:/,}"
	done >>plan.csv
}
cabled {a,b,c,d}:HCA-{1,2}
finds '' weft diff plan.csv fabric.topo
cabled {a,b}:HCA-{1,2} {c,d}:HCA-{2,1}
finds $'swapped leaf:5 leaf:6\nswapped leaf:7 leaf:8' weft diff plan.csv fabric.topo
cabled {a,b,c}:ib{1,0} d:ib{0,1}
exits 0 '^unsure +on "a" and 2 similar hosts, .* ib0 = mlx5_1 port 1' weft diff plan.csv fabric.topo
# With one rail in the plan there is no order, so only other hosts can settle it.
plan "$plain" leaf,1,a,ib0 leaf,3,b,ib0 leaf,6,c,ib0 leaf,7,d,ib0
exits 1 '^unsure +on "d", nothing shows which adapter the plan calls ib0' weft diff plan.csv fabric.topo
prints '^moved +"c ib0" port 1 leads to "leaf" port 5 instead' cat output
# A host that has lost an adapter is still judged by the others.
cabled {a,b}:ib{0,1} c:ib{1,0} d:ib{0,1}
grep -v -e '^\[6\]' -e '"c mlx5_1"' fabric.topo >lost.topo
exits 1 '^moved +"c ib0" port 1 leads to "leaf" port 5 instead of "leaf" port 6' weft diff plan.csv lost.topo
plan "$plain" leaf,6,c,ib1 leaf,5,c,ib0
exits 1 '^unsure +on "c"' weft diff plan.csv lost.topo
fabric 4xNDR <<<$'leaf:65 1, nas mlx4_0:2 1\nleaf:65 2, nas mlx4_0:2 2'
cabled nas:ib{1,0}
exits 1 '^swapped .* "nas" port 1, .* "nas" port 2' weft diff plan.csv fabric.topo

# A switch that is set up for split cables has two numbers for each port.
fabric 2xHDR <<-END
	leaf:81 1, a mlx5_0:1 1
	leaf:81 2, b mlx5_0:1 1
	leaf:81 3, c mlx5_0:1 1
	leaf:81 9, d mlx5_0:1 1
END
fits "$plain" leaf,1/1/1,a, leaf,1/1/2,b, leaf,1/2,c, leaf,1/5,d,
fits "$plain" leaf,1/1,a, leaf,1/2,b, leaf,2,c, leaf,5,d,
fits "$plain" leaf,1,a, leaf,2,b, leaf,3,c, leaf,9,d,
# The other rows say how this one is meant, so the wrong port is found.
plan "$plain" leaf,1/1/1,a, leaf,1/2,b, leaf,1/1/2,c, leaf,1/5,d,
finds 'swapped leaf:2 leaf:3' weft diff plan.csv fabric.topo
plan "$plain" leaf,1/2,d,
exits 1 'plan.csv:2: "1/2" of "leaf" may be port 3 or port 2' weft diff plan.csv fabric.topo
fabric 2xNDR <<<$'leaf:129 8, a mlx5_0:1 1\nleaf:129 125, b mlx5_0:1 1'
fits "$plain" leaf,1/2/2/2,a, leaf,1/32/1,b,
fits "$plain" leaf,sw2p2s2,a, leaf,sw32p1,b,

# NDT files, with a director whose chips are nodes of their own.
fabric 4xHDR <<-END
	MF0;tor:MQM8700/U1:41 1, node1 ibp11s0f0:1 1
	MF0;tor:MQM8700/U1:41 2, node2 mlx5_0:1 1
	MF0;tor:MQM8700/U1:41 21, MF0;core:MCS8500/L01/U1:41 20
	MF0;tor:MQM8700/U1:41 22, MF0;core:MCS8500/L02/U2:41 20
END
rows=('NODE1,NODE1 ibp11s0f0,TOR,Port 1, Data' 'NODE2,NODE2 ibp21s0f0,TOR,Port 2,Data'
	'TOR,Port 21,CORE,Blade 01_Port 1/20,Data' 'TOR,Port 22,CORE,Blade 2_Port 2/20,Data')
fits "$ndt" "${rows[@]}"
fits "$plain" tor,1/1,node1, tor,IB1/2,node2, tor,1/21,core,1/1/20 tor,1/22,core,IB2/2/20
plan "$ndt" "${rows[@]}" 'TOR,console,CS1,Port 3,Serial' 'NODE1,eth0,T0,Ethernet1/1,Data'
exits 0 'left out 2 rows of other networks' weft diff plan.csv fabric.topo
plan "$ndt" "${rows[@]}" 'TOR,Port 23,CORE,Blade 3_Port 1/20,Data'
exits 1 '^missing +the switch "CORE L03/U1"' weft diff plan.csv fabric.topo
plan "$ndt" "${rows[@]/Port 2\/20/Port 2/19}"
exits 1 '"CORE L02/U2" port 20 instead of "CORE L02/U2" port 19 \(Blade 2_Port 2/19\)' weft diff plan.csv fabric.topo

# A GUID in the plan tells a replacement under the same name.
guid=0x$(sed -n 's/^Ca.*"H-\(.*\)" # "node2.*/\1/p' fabric.topo)
plan 'node,port,peer,peer_guid' tor,1,node1, "tor,2,node2 mlx5_0,$guid"
exits 0 'No differences' weft diff plan.csv fabric.topo
plan 'node,port,peer,peer_guid' tor,1,node1, 'tor,2,node2 mlx5_0,0x0002c903ffff0000'
exits 1 "^replaced .*node2 mlx5_0.*$guid.* has the place of 0x0002c903ffff0000" weft diff plan.csv fabric.topo
exits 1 "^replaced .*0x0002c903ffff0000.* has the place of $guid" weft diff fabric.topo plan.csv

# iblinkinfo --switches-only gives adapters no GUID, and each of their ports a LID.
fabric 4xEDR <<<$'leaf:36 1, nas HCA-1:2 1\nleaf:36 2, nas HCA-1:2 2'
row() {
	echo "  1 ${1}[  ] ==( 4X 25.78125 Gbps Active/  LinkUp)==>  $2 ${3}[  ] \"nas HCA-1\" ( )"
}
{
	echo "Switch: 0x$(sed -n 's/^Switch.*"S-\(.*\)" #.*/\1/p' fabric.topo) leaf:"
	row 1 7 1
	row 2 8 2
} >links
finds '' weft diff links fabric.topo
row 3 9 1 >>links
same 'the adapters, if the name is on two first ports' 3 "$(weft-sim gen links | grep -c ^Ca)"
