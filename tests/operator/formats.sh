#!/bin/bash
# What OpenSM and the stock tools write of one fabric is that fabric, in every format.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/operator/lib.bash"

# Two links are narrow, and the simulator must keep them so.
weft-sim gen ft2 3 2 6 --rate 4xHDR |
	sed -E '/"h1" lid|^\[1\]\(200000000100[0-9a-f]*\).*\[2\].*"leaf0"/s/4xHDR/2xHDR/
		/"h2" lid|^\[1\]\(200000000100[0-9a-f]*\).*\[3\].*"leaf0"/s/4xHDR/1xHDR/' >given.topo
same 'the narrow ends' 4 "$(grep -c '[12]xHDR' given.topo)"
serve given.topo
start_opensm -D 0x43 --dump_files_dir "$scratch"
eventually test -s opensm-subnet.lst
on h0 ibnetdiscover >seen.topo
finds '' weft diff given.topo seen.topo

on h0 ibnetdiscover -p >ports
on h0 iblinkinfo >links
on h0 iblinkinfo -l -p >lines
on h0 iblinkinfo --switches-only >switches
sed "s/ /\xc2\xa0/g; s/'/\xe2\x80\x99/g; s/-/\xe2\x80\x93/g" ports >mailed
sed 's/"h3"/"h3 mlx5_0"/; s/4xHDR/4xEDR/' seen.topo >other.topo
for file in ports mailed links lines switches opensm-subnet.lst; do
	finds '' weft diff "$file" seen.topo
	finds '' weft diff seen.topo "$file"
	exits 0 'in 24 cables' weft diff "$file" seen.topo
	same "the slower cables against $file" 22 "$(findings weft diff "$file" other.topo | grep -c ^slower)"
	exits 0 . weft route "$file"
done

# A replacement is still one where only ports' GUIDs are known.
guid=$(awk "/^CA .*\\( 'h3'/ { print substr(\$4, 3) }" ports)
sed "s/$guid/0002c903ffff0001/" ports >replaced
finds 'replaced h3' weft diff replaced seen.topo
weft export csv seen.topo >plan.csv
finds '' weft diff plan.csv ports

# A listing of a part says nothing of the rest.
guid_of() {
	sed -n "s/^Switch: \(0x[0-9a-f]*\) $1:/\1/p" links
}
on h0 iblinkinfo -S "$(guid_of leaf0)" >leaf
on h0 iblinkinfo -l -S "$(guid_of spine1)" >spine
on h0 iblinkinfo --cas-only >adapters
for file in leaf spine adapters; do
	for whole in seen.topo plan.csv; do
		finds ignored weft diff "$file" "$whole"
		finds ignored weft diff "$whole" "$file"
	done
done
exits 0 '^ignored +16 cables in parts of the fabric that leaf does not list' weft diff seen.topo leaf
prints 'in 8 cables' cat output
exits 0 'warning: adapters lists only a part' weft ibhosts --from adapters
lacks 'only a part' weft ibhosts --from switches
sed 's/"h4"/"was"/; s/"h5"/"h4"/; s/"was"/"h5"/' leaf >crossed
finds $'ignored\nswapped leaf0:5 leaf0:6' weft diff seen.topo crossed
for flag in '' -l; do
	on h0 iblinkinfo ${flag:+"$flag"} -S "$(guid_of leaf0)" |
		sed -n -E '/^Switch/p; s/^(.* 7\[  \] ==\().*/\1 Down\/ Polling)==>  [  ] "" ( )/p' >down
	finds $'extra leaf0:7\nignored' weft diff down seen.topo
	finds $'ignored\nmissing leaf0:7' weft diff plan.csv down
done
